"""The state machine's numbers that are chosen and not fitted. docs/design.md says what each trades."""

SET_SIZE = 8
"""The most views that a visit keeps."""
LOOK_PRICE_S = 0.022
"""A view is taken when what it may add, times the wait since the last, reaches this. Lower costs more CPU."""
FRESH_SHARE = 0.15
"""What a second view of the same quality and pose adds, as a share of the first."""
LABEL_ODDS = 5.0
"""How far the RBF's label of a resident raises the hope that a view is worth taking."""
CHECK_S, UNVOUCHED_CHECK_S = 0.25, 2.0
"""The first pause before SFace checks a track that may have jumped, and one that the RBF has no name for."""
SAME_PLACE_ODDS, OTHER_CAMERA_ODDS = 8.0, 3.0
"""That a face is the same as one that was lost just there; and as one that another camera shows just now."""
SAME_CAMERA_MEAN, SAME_CAMERA_DEVIATION = 0.7, 1.2
"""How much further one camera and one backdrop shift and widen the scores of different people."""
COVER_CHANCE = 0.25
"""A face that is this likely to be covered is never called a stranger's. Real masks hide more than drawn ones."""
SETTLED_S, IMPROVEMENT = 1.2, 1.1
"""`stranger` waits until the views have not improved by this factor for this long, or the face has gone."""
HASTE_ODDS = 8.0
"""Until then a name or a join needs this much more, which keeps most of the false-name rate for the best views."""
FLICKER_S = 0.4
"""A face that is seen for less gets a name or nothing."""
LOOK_AWAY_S = 3.0
"""Someone who was seen this recently is still there."""
GRACE_S = 1.0
"""`left` waits this long after the cooldown, so that a face that came back just in time can be told."""
LIVENESS_BOUND, LIVENESS_PATIENCE_S = 2.0, 0.6
"""The picture check stops at this much evidence either way, or after this long."""
LIVENESS_PRIORS = 2.0, -5.0
"""The evidence that it starts with for a face that was here just now: alive, or in a picture."""
APPROACH_GROWTH = 1.3
"""Someone has come up to the door if their face has grown by this, or has kept its place for `LOOK_AWAY_S`."""
REMEMBERED_STRANGERS = 200
