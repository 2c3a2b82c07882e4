# Serial numbers from 1, where each unit is seen at most once.
kind: uniform-serial
replacement: false
