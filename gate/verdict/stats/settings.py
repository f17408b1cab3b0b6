"""Most thresholds of the method, each with its reason. benchmarks/README.md shows their use."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, log

METHOD_VERSION = 5
"""Raise it whenever the same change could get another verdict. Saved verdicts then lapse."""

# The chance of a false alarm in one check is at most the sum of these three, 1%.
CASE_ALARMS = 0.007
"""For single cases. It is the largest share, because a check can have many suspects."""
MEAN_ALARMS = 0.002
"""For whole suites."""
STORED_ALARMS = 0.001
"""For when the base cannot run, and the baseline's counts take the place of a control.
Where `tolerance.total` is tested, that test has half of it."""

# Screening one case. A wrong suspicion only costs calls, so these lean towards suspicion.
MISS_RATE = 0.03
"""The screen clears a case once a design drop is this much less likely than no change."""
FIRST_LOOK_MISS_RATE = 0.02
"""How often a case that was always right, after a design drop, is right all through one look."""
SUSPECT_ODDS = 30.0
"""At these odds, more screening would cost more than confirming does."""
NEAR_ZERO = 0.1
"""A case that is right no more often than this has no stability worth keeping."""
FEWEST_SAMPLES = 4
"""Enough to notice that a case which was always wrong has been fixed."""
DOUBTFUL_BASELINE = 0.25
"""Up to this stored accuracy, even a fall to zero could pass. So the control gets a few samples."""
FIRST_OF_THE_FEWEST = 2
"""Of such a case, on each side. Only if one of them is right do both sides get the rest."""
DESCRIBING_SAMPLES = 20
"""For a case with nothing to be compared with: a rate to within about 20 points."""

# Confirming one case.
PAIRS_A_LOOK = 10
"""Few enough to stop early on a collapse, and enough to keep the calls busy."""
CONFIRM_MISS_RATE = 0.005
"""Like MISS_RATE, for clearing a suspect. There are few, so being thorough costs little."""
STORED_SAMPLES = 80
"""With no control, there is one look. Twice a baseline's samples; more would add little."""
ACCURACY_ROSE_P = 0.1
"""Excuses a loss of stability. It is loose, because wrongly excusing one does little harm."""
CLEARLY_BELOW_FLOOR = 20.0
"""The evidence needed to say that the base misses a floor too. That never blocks."""

# `require.never` and critical checks.
RULE_SEARCH_RUNS = 10
"""The control gets up to this many times head's samples, so that it shows what head showed once."""
CLEARLY_NEW_P = 0.001
"""The search ends early where head breaks the rule too often for the control to be hiding it."""
RULE_TOLERANCE = 0.1
"""For a rule that the base breaks too. Showing a smaller rise would take thousands of calls."""

# Sampling, under every policy.
REJECTION_EVIDENCE = 20.0
"""To say that one side is rejected more often. That only lets rejections count as wrong samples,
on both sides; a loss must still be confirmed. So it is outside the budget."""
REJECTION_LOOKS = ((8, 1), (16, 2), (32, 4), (48, 0))
"""Pairs of trial calls, and how many more rejections one side needs for the trial to go on."""
SPARE_CACHED_REPLIES = 3
"""Confirming gives up once cached replies outnumber the others by this many. A few are chance."""
FAILED_TRIES = 4
"""A control that is empty or refused this often from the start has failed. One that fails a tenth
of its calls by chance does that once in 10,000 cases."""
FAILING_P = 0.0005
"""It has also failed if it is empty or refused more often than head, by this much."""
KEPT_FOR_CONFIRMING, LEAST_KEPT = 0.25, 40
"""The share of a call limit that screening leaves, where it has found something to confirm. Fewer
than 20 pairs confirm little, so it leaves that many or, of a very small limit, none."""

# The mean of a suite that is judged case by case. A z is a number of standard errors.
MEAN_SCREEN_ROUNDS = 3
MEAN_CLEARED_Z, MEAN_CLEARED_SHARE = 1.25, 0.75
"""A drop under this z, or this share of the tolerance, is cleared. Most checks end here."""
MEAN_SUSPECT_Z = 3.0
"""Above this z, a drop beyond the tolerance goes straight on to be confirmed."""
MEAN_LAST_ROUND_Z, MEAN_LAST_ROUND_SHARE = 2.0, 0.5
"""After the last round, weaker signs are enough. Confirming is too dear to do on less."""
MEAN_PAIRS_A_LOOK, MEAN_MOST_PAIRS = 100, 2400
"""Over all cases. 2,400 pairs show a drop of about twice the default tolerance."""
CLEAR_Z = 2.5
"""While confirming, the mean is cleared once its design drop is this far away."""
SETTLING_ROUNDS, SETTLING_LOOKS = ((1, 2), (1, 3), (1, 6), (3, 6)), 4
"""For a mean that is no suspect, but shows a loss beyond the tolerance. First come so many rounds
of the steady cases and of those that vary in the baseline, and then so many looks at pairs."""

# Whether a group fell: verdict/groups/rule.py.
LUCK_P, SLICES_LUCK_P = 0.05, 0.02
"""For the whole suite, and for all its slices together. So an even trade blocks at most 7% of the
time. The suites of one check share both."""
DOUBT_P, DOUBTS_BY_LUCK, COLLAPSE = 0.125, 0.5, 0.75
"""A slice is in doubt from two broken cases up. With many slices it takes more, or a drop as
large as COLLAPSE, so that luck alone does not make every check inconclusive."""
UNSEEN_REPLIES = 3
"""Odd replies added to each side's spread, so that a run with none does not claim to be certain."""
INTERVAL_Z = 2.2
"""For chosen cases. More than 1.96, because sampling may stop at any of several looks."""
WIDEST_INTERVAL = 0.5
"""A wider one that holds zero says nothing, and is not shown."""

# Confirming a loss by repeating the cases that moved: verdict/repeats.py.
FEWEST_ROUNDS, GIVE_UP_PAIRS = 24, 100
"""One case more broken than fixed takes about 16 rounds to show. After so many pairs,
confirming may give up."""

# The policy net_loss. benchmarks/README.md explains its two tests.
SCREEN_SAMPLES = 2
"""The most that the screen takes of a case. At temperature 0, one is enough."""
STABILITY_CASES = 25
"""They get both samples at once: enough to notice a clear loss of stability."""
WHOLE_LOOKS_LOW, SLICE_LOOKS_LOW = 0.5, 0.75
"""A group gets its second samples past this share of its tolerance. There are many slices."""
SLICE_LOOKS_LOW_AMONG = 5
"""A slice must also be among about this many that luck would make look as low."""
PLAIN_FALL_P = 0.0001
"""A suite that fell this plainly goes straight on to be confirmed."""
PAIRS_A_CASE, SMALLEST_ALLOWANCE = 2, 100
"""What confirming may spend, on average over the cases and at least. It keeps a check to six
samples a case from 50 cases up."""
FIRST_STAGE_SHARE = 0.25
"""Of a suspect's budget. A large loss needs little, so most is kept for the second stage."""
SECOND_STAGE_P = 0.4
"""A noisy doubt with less support than this from the first stage is not worth a second."""
MOST_REPEATS = 8
"""Pairs of one case in the second stage. Two cases that flip every time need about this many."""
SPARE_Z = 1.0
"""The second stage is sized to pass its mark by this much, which noise then rarely undoes."""
NOISY_SHARE = 0.05
"""Where fewer cases than this disagree with themselves, more samples would tell nothing new."""
NOISE_DOUBT_P = 0.2
"""A noisy drop that fresh samples support less than this is cleared."""
RANDOM_SHARE_CASES = 20
"""Confirmed along with a suspect slice, so that the control never runs only on what fell."""
SPOT_CHECKS, WRONGLY_LOW, WRONGLY_LOW_EVIDENCE = 5, 0.25, 20.0
"""Cases stored as wrong that get a control sample. If the control gets this share of a group's
such cases right, and more than luck would, it replaces their baseline."""
HIDES_A_LOSS = 4
"""A slice gets a spot check of its own from this many cases stored as wrong, or if all are."""
FLIP = 0.5
"""A case is broken or fixed when its accuracy moves by more than this."""
SHOWN_MOVE = 0.1
"""A slice that moved less is not worth a reader's time."""

# Judging side by side. benchmarks/README.md explains the steps.

FIRST_CASES, CASES_A_LOOK = 40, 20
"""Enough to block a plain loss at once, and then few enough to stop soon after it is known."""

SUITE_GROWTH, TAG_GROWTH = 0.05, 0.2
"""The share of its cases so far that a later look adds. What a look takes after the answer is known
is wasted. A tag has few cases, so smaller steps would only add waiting."""

WINS_LUCK_SHARE = 0.7
"""Of LUCK_P. The early looks have the rest, so that an even trade still blocks under 5%."""

EARLY_MARGIN_Z = 1.5
"""To block before the cases run out, a loss must be this far beyond the tolerance."""

CLEARED_ODDS, CLEARED_SPREAD, CLEARED_LEAST = 20.0, 0.16, 0.04
"""A suite is cleared once no change is this much likelier than a loss of twice the tolerance. For
replies that always differ, that would take thousands of cases, so the loss is at least this share
of a pair's standard deviation."""

TAG_CASES, FEWEST_TAG_CASES, CASES_FOR_TAGS = 15, 2, 300
"""Each tag gets a look of its own. With many tags it is smaller, and then only the largest get one.
"""

TAG_DOUBTS_BY_LUCK = 0.08
"""The most often that luck alone leaves some tag in doubt."""

MOST_PAIRS_IN_DOUBT, REPEATED_CASES = 600, 20
"""A small, noisy suite that is in doubt is drawn again, up to so many pairs. So many cases are
repeated to see whether it is noisy, and so many of those that lost to confirm a fall."""

CASES_A_PROCESS = 8
"""Where an application runs in workers, each round of confirming counts once, on so many cases."""

PLANTS_A_LOOK, MOST_PLANTS, PLANT_MARK, PLANT_PENALTY = 4, 24, 8, 2
"""A judge scores 1 for choosing the real reply, and loses the penalty for the planted one. It must
reach the mark before it falls as far below zero. One that guesses does so 1 or 2 times in 100."""

LENGTH_RATIO, LONGER_WINS, FEWEST_DECIDED = 1.25, 0.7, 5
"""A warning is given when length changed by this much, and the longer reply won this often."""

# Remarks that never block. They are outside the budget, and strict enough to be rare.
NOTICE_P = 0.002
"""For drift, which every case has a chance to show."""
CHANGE_P = 0.01
"""For an improvement, another usual answer, or a move that `refresh` sees."""
HINT_P = 0.05
"""For a move that other evidence already points to."""
SETTLING_SAMPLES = 40
"""Drawn to settle such a remark: as many as a baseline has."""
EARLIER_LOSS_SHARE, PRESENT_LOSS_SHARE = 0.25, 0.6
"""Small losses are worth more samples only past these shares of the tolerance."""
SMALL_LOSSES_P = 0.006
"""For the mean of chosen cases, which each check tests once."""
SUITE_GAIN_P = 0.00135
"""Moves every anchor up. An anchor raised by luck would cause false warnings for good."""
RIGHT_AT_ZERO, WORSE_ABOVE_ZERO = 0.95, 0.1
"""`run` points out a case this accurate at temperature 0 and this much worse above it."""

# Finding the part of an edit that causes a loss. None of this can change a verdict.
BLAME_CASES = 3
"""The cases searched on. Three can outvote one that flips whenever the prompt is touched."""
BLAME_LEAST_GAP = 0.2
"""A case that fell by less would need dozens of samples at every step."""
BLAME_RATE_SAMPLES, BLAME_UNKNOWN_SAMPLES = 4, 12
"""On each side, before a case is searched on: where the check has a count, and where not."""
BLAME_PRIOR, BLAME_EDGE = 0.25, 0.05
"""Added to both counts of a rate, and its least distance from 0 and 1. No one reply decides."""
BLAME_PRIOR_AT_ZERO, BLAME_EDGE_AT_ZERO = 0.02, 0.02
"""At temperature 0 a reply nearly always repeats, so one is enough to count a case."""
BLAME_LEAST_WORSE = 0.25
"""Tests take the worse rate as at least this share of the better. A case is chosen because it
failed, so its count is too low, and two lucky replies would look like a recovery."""
BLAME_STEP_LOG_ODDS = 5.0
"""Ends a halving step. About 1 step in 150 goes wrong at worst, and confirming catches that."""
BLAME_RECOVERED_LOG_ODDS, BLAME_KEPT_LOG_ODDS = (-7.0, 3.5), (-3.5, 2.0)
"""Where counting a case ends. One that is wrongly counted as still broken starts another search,
so that bound is the widest. The count of fixes steers nothing."""
BLAME_MOST_LOOKS = 16
"""A case that is still undecided lies between its two rates, and more samples would not help."""
BLAME_ALARMS = 0.01
"""The most often that a part which changes nothing passes its confirmation."""
BLAME_PAIRS_A_LOOK, BLAME_MOST_PAIRS = 6, 90
"""While confirming. A fall from 0.95 to 0.3 takes about 18 pairs, and one of 30 points 60."""
BLAME_LEAST_EFFECT, BLAME_GIVE_UP_WINS = 0.4, 6
"""A culprit explains this share of the fall. Confirming stops if it does not, once that share
would come to this many pairs."""
BLAME_MOST_CULPRITS = 4
"""A longer list is no more help than the diff."""
BLAME_LEAST_RECOVERED, BLAME_WORTH_NAMING = 0.5, 0.25
"""The shares of the broken cases that the whole answer, and each part of it, must win back.
Any edit flips a few borderline cases, and the line that did so is no culprit."""
BLAME_MOST_COUNTED = 40
"""Broken cases, and fixed ones, that are run with the repair."""
BLAME_MOST_SAMPLES = 1000
"""The search's own budget for one suite. It is enough for several culprits among 100 hunks."""

EPSILON = 1e-9
"""Keeps a drop of exactly the tolerance from exceeding it by rounding."""


@dataclass(frozen=True)
class SampleSizes:
    """How many samples it takes to tell no change from a drop well past a tolerance."""

    drop: float
    """The design drop: the smallest one that should nearly always be caught."""

    @classmethod
    def for_tolerance(cls, tolerance: float) -> "SampleSizes":
        return cls(min(tolerance + min(max(tolerance, 0.05), 0.2), 0.99))

    @classmethod
    def for_floor(cls, level: float) -> "SampleSizes":
        return cls(min(max(2 * (1 - level), 0.05), 0.2))

    @property
    def first(self) -> int:
        """Enough for a case that is always right to clear in one look."""
        return max(FEWEST_SAMPLES, ceil(log(FIRST_LOOK_MISS_RATE) / log(1 - self.drop)))

    @property
    def screen_most(self) -> int:
        return 6 * max(self.first, 8)

    @property
    def confirm_most(self) -> int:
        """Per arm."""
        return min(max(160, 10 * round(16 * (0.4 / self.drop) ** 1.5)), 1000)

    def confirm_looks(self) -> Iterator[int]:
        return looks(PAIRS_A_LOOK, self.confirm_most)


def looks(step: int, most: int, growth: float = 0.25) -> Iterator[int]:
    """Sample sizes up to `most`, in steps that widen to this share of the total."""
    size = 0
    while size < most:
        size = min(size + step * max(1, int(size * growth) // step), most)
        yield size
