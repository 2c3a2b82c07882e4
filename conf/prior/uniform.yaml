# Every hypothesis weighs the same.
kind: uniform
