# Serial numbers from 1, where a unit can be seen again.
kind: uniform-serial
