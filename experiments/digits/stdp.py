"""Train Diehl and Cook's network without labels. The last line is the test accuracy in percent."""

from argparse import Namespace
from dataclasses import asdict

from . import commands, data, records, unsupervised
from .competition import RULES, Competition


def experiment(given: Namespace) -> records.Record:
    training, scored = data.load(given.data, given.validate)
    model = Competition(given.rule, given.neurons, theta_step=given.theta_step, seed=given.seed)
    trained = unsupervised.train(model, training.images, given.images)
    labelled = training.part(slice(given.labelled))
    return records.record(
        asdict(model) | {"images": given.images, "labelled": len(labelled.labels)},
        unsupervised.predict(model, trained, labelled, scored.images, given.threads),
        scored.labels,
        trained.weights.T.reshape(-1, data.SIDE, data.SIDE),
        study="unsupervised",
        split="validation" if given.validate else "test",
        showings=trained.showings,
        seconds=trained.seconds,
    )


def main(arguments: list[str] | None = None) -> None:
    parser, count = commands.parser(__doc__), commands.within(int, 1)
    parser.add_argument("--rule", choices=RULES, default=Competition.rule)
    parser.add_argument("--neurons", type=commands.within(int, 2, 6400), default=Competition.neurons)
    parser.add_argument(
        "--theta-step",
        type=commands.within(float, 0, 0.01),
        default=Competition.theta_step,
        help="how far a spike raises the threshold, in volts",
    )
    parser.add_argument("--images", type=count, default=40_000, help="to train on")
    parser.add_argument(
        "--labelled", type=count, default=10_000, help="training images that name the neurons"
    )
    parser.add_argument("--threads", type=count, help="for scoring; all cores by default")
    commands.add_run_options(parser)
    given = parser.parse_args(arguments)
    commands.single_run(lambda: experiment(given), given.out)


if __name__ == "__main__":
    commands.run(main)
