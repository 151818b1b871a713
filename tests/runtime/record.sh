#!/bin/bash
# Records a real GPU's answers to the questions of programs/, one file a topic: record.sh FOLDER
set -eu
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
for program in answers driver; do
    nvcc -std=c++17 -gencode=arch=compute_90a,code=compute_90a -lineinfo "$here/programs/$program.cu" \
        -lcuda -lnvrtc -o "$work/$program"
    for topic in $("$work/$program"); do
        "$work/$program" "$topic" >"$1/$program-$topic.txt" || echo "$program $topic failed" >&2
    done
done
