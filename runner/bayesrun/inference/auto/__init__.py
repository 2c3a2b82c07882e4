"""Chooses the hypotheses for the axes left to `auto`. Start at choose.py.

coordinates.py  maps each axis onto the real line
density.py      the posterior density of one connected set of axes, at any points
newton.py       climbs to a peak and measures its width
modes.py        finds all the peaks
guesses.py      says where to climb from
funnels.py      starts again where a climb found no peak
ladder.py       the mass along one axis, and its tails
rungs.py        builds ladders outwards from the peaks
precision.py    finds where rounding has turned the formulas into noise
existence.py    tells from those when there is no posterior
proposal.py     turns them into distributions that are easy to lay points under
mixture.py      mixes the proposals that serve best
survey.py       runs all of those
layout.py       lays the points, each with the volume that it stands for
budget.py       how many points may be laid
evidence.py     the total of each prior
"""
