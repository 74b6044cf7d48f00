"""Runs `evaluate sets` on a folder, and lays out what it found."""

from dataclasses import asdict
from pathlib import Path

from doorsight_tools.evaluation.faces import Cropper, read_faces
from doorsight_tools.evaluation.plots import line_plot
from doorsight_tools.evaluation.report import Report, Section, shown
from doorsight_tools.evaluation.rules import RULES
from doorsight_tools.evaluation.sets import COMPARED, RECIPES, SIDE, Protocol, RuleScores, SetResults, evaluate_sets
from doorsight_tools.models import pretrained

KL_RULES = sum(rule.startswith("kl") for rule in RULES)


def sets_report(root: Path, protocol: Protocol, crop: str) -> Report:
    faces = read_faces(root, Cropper(pretrained.engine_parts("classic"), crop, SIDE), protocol.train or 2, 2)
    results = evaluate_sets(faces.collection, faces.images, protocol)
    people, paper, improved = len(faces.collection.names), *(results.recipes[name] for name in COMPARED)
    source = "another series than the training pictures" if faces.collection.series > 1 else "held-out pictures"
    summary = (
        f"{root}: {people} people at {SIDE}×{SIDE}, {results.sets} sets of {results.size} from {source}. At"
        f" E = {protocol.energy:g}, KL is wrong on {shown(improved['kl'].error)}% with the improved recipe, and on"
        f" {shown(paper['kl'].error)}% with the paper's."
    )
    facts = {"error": improved["kl"].error, **asdict(protocol), "people": people, **asdict(results)}
    notes = [*faces.notes, "The sets share frames, so they are far fewer independent trials than their number."]
    if results.size < protocol.size:
        notes.append(f"Sets hold {results.size} frames, not {protocol.size}: someone has no more test pictures.")
    sections = [_rules("The paper's recipe", paper, protocol), _rules("The improved recipe", improved, protocol)]
    return Report("Sets of frames", summary, facts, [*sections, _steps(results, protocol)], notes)


def _rules(recipe: str, scores: dict[str, RuleScores], protocol: Protocol) -> Section:
    energies, ranks = list(scores["kl"].error_by_energy), range(1, len(scores["kl"].within_rank) + 1)
    errors = {RULES[rule]: list(score.error_by_energy.values()) for rule, score in scores.items()}
    within = {RULES[rule]: score.within_rank for rule, score in scores.items()}
    better = [RULES[rule] for rule, score in scores.items() if score.error < scores["kl"].error]
    verdict = f"these beat D(p₀‖pₖ): {'; '.join(better)}" if better else "no rule beats D(p₀‖pₖ)"
    return Section(
        f"{recipe}: error in percent",
        f"E is the share of a set's variance that its leading axes hold. At E = {protocol.energy:g}, {verdict}.",
        ["rule", *(f"E = {energy:g}" for energy in energies)],
        [[title, *map(shown, values)] for title, values in errors.items()],
        {
            "Error against E": line_plot(energies, errors, "E", "error, %", KL_RULES),
            f"Rank curves at E = {protocol.energy:g}": line_plot(
                ranks, within, "rank", "right person within this rank, %", KL_RULES
            ),
        },
    )


def _steps(results: SetResults, protocol: Protocol) -> Section:
    columns = ("one_frame", "majority_likelihood", "product", "kl")
    return Section(
        f"From one recipe to the other: error in percent at E = {protocol.energy:g}",
        "Each row adds one step. The whitening and ρ are fitted on the training pictures alone.",
        ["recipe", *(RULES[rule] for rule in columns), "people KL ever misses"],
        [
            [RECIPES[name].title, *(shown(scores[rule].error) for rule in columns), scores["kl"].people_missed]
            for name, scores in results.recipes.items()
        ],
    )
