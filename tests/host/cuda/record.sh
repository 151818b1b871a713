#!/bin/bash
# Records a real GPU's answers to the questions of programs/, one file a topic: record.sh FOLDER
set -eu
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
for program in answers driver queues; do
    nvcc -std=c++17 -gencode=arch=compute_90a,code=compute_90a -lineinfo "$here/programs/$program.cu" \
        -lcuda -lnvrtc -o "$work/$program"
    for topic in $("$work/$program"); do
        "$work/$program" "$topic" >"$1/$program-$topic.txt" || echo "$program $topic failed" >&2
    done
done
nvcc -std=c++17 -arch=sm_90 --default-stream per-thread "$here/programs/queues.cu" -o "$work/per_thread"
"$work/per_thread" defaults >"$1/queues_per_thread-defaults.txt"
