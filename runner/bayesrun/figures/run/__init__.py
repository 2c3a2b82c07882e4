"""Describes the figures of one run, from its Solution."""

from bayesrun.figures.drawing import Style
from bayesrun.figures.drawing.colours import BLUE, INK, ORANGE
from bayesrun.result_text import RULE_NAMES

# The rules often agree, so each must show through those drawn after it.
RULE_STYLES = {
    "bayes": Style(BLUE, RULE_NAMES["bayes"], width=3.2),
    "map": Style(ORANGE, RULE_NAMES["map"], width=2.6, dash="--"),
    "ml": Style(INK, RULE_NAMES["ml"], width=1.6, dash=":"),
}
