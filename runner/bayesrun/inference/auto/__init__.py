"""Chooses the hypotheses for the axes left to `auto`. Start at choose.py.

coordinates.py  maps each axis onto the real line
density.py      the posterior density of one connected set of axes, at any points
newton.py       climbs to a peak and measures its width
modes.py        finds all the peaks
ladder.py       follows the mass outwards from a peak, along one axis
existence.py    tells from those when there is no posterior
proposal.py     turns them into distributions that are easy to lay points under
layout.py       lays the points, each with the volume that it stands for
"""
