"""Learn digits from one scalar reward a showing. The last line is the test accuracy in percent."""

from argparse import Namespace

from . import commands, data, records, rewarded
from .coding import CODINGS
from .task import Settings


def experiment(given: Namespace) -> records.Record:
    chosen = {name: value for name, value in vars(given).items() if name in Settings.__annotations__}
    settings = rewarded.tuned(**{name: value for name, value in chosen.items() if value is not None})
    training, scored = data.load(given.data, given.validate)
    trained = rewarded.train(training, settings, given.threads)
    split = "validation" if given.validate else "test"
    return rewarded.record(trained, scored, curve=bool(given.out), study="single", split=split)


def main(arguments: list[str] | None = None) -> None:
    parser, within = commands.parser(__doc__), commands.within
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=within(float, 0.1), help="of training, on the clock; 30 by default")
    length.add_argument(
        "--showings", type=within(int, 1), help="in their place, for a run that repeats exactly"
    )
    parser.add_argument(
        "--rule", choices=rewarded.RULES, help="for the hidden layer; discontinuity by default"
    )
    parser.add_argument("--coding", choices=CODINGS, help="of the pixels; currents, but spikes for rstdp")
    parser.add_argument("--readout", choices=rewarded.READOUTS, help="supervised by default")
    parser.add_argument("--correlation", type=within(float, 0, 1), help="of the noise; 0.5 by default")
    parser.add_argument(
        "--leak", type=within(float, -100, 100), help="of the common noise into the reward; 0 by default"
    )
    parser.add_argument("--bandwidth", type=within(float, 0.001), help="of the discontinuity; 0.3 by default")
    parser.add_argument("--neurons", type=within(int, 1, 4096))
    parser.add_argument("--rate", type=within(float, 0), help="a hidden weight's typical first step")
    parser.add_argument("--threads", type=within(int, 1), default=1)
    commands.add_run_options(parser)
    given = parser.parse_args(arguments)
    commands.single_run(lambda: experiment(given), given.out)
