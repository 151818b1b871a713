#!/bin/bash
# Records a real GPU's answers to the questions of programs/, one file a topic: record.sh FOLDER
set -eu
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
for program in cublas cublaslt curand; do
    nvcc -std=c++17 -arch=sm_90 "$here/programs/$program.cu" -lcublas -lcublasLt -lcurand -o "$work/$program"
    for topic in $("$work/$program"); do
        # cuBLAS prints its own complaints.
        "$work/$program" "$topic" | grep -v '^ \*\* On entry' >"$1/$program-$topic.txt"
    done
done
