"""From a run's belief to what a `Result` says."""

from __future__ import annotations

import math

import numpy as np

from nextview.geometry.angles import turn
from nextview.inference.decision import Status, Verdict
from nextview.inference.pose import Pose, likeliest_azimuth, summarize
from nextview.inference.run import Run
from nextview.inference.slips import Slip
from nextview.inference.tactics import Tactics
from nextview.recognition.result import Candidate, Difference, Result
from nextview.turntable.interpolation import held_out_stencil
from nextview.turntable.references import FINE_STEP

_FEWEST_CANDIDATES, _MOST_CANDIDATES = 5, 50
_SLIPS = {
    Slip.STALLED: "the part seems not to have turned",
    Slip.REVERSED: "the part seems to have turned the wrong way",
    Slip.FAR_OFF: "the part seems to have turned too far or not far enough",
    Slip.REPLACED: "the part seems to have been swapped or put down anew",
}


def pose_of(run: Run, last: Result | None) -> Pose | None:
    """The leading face's azimuth as of the latest view, so after the errors of all moves so far."""
    belief, setup = run.belief, run.setup
    row = belief.ranking[0][0]
    index = int(belief.faces[row])
    if (symmetry := setup.appearance.symmetry(index)) is None:
        return None
    if not run.located:
        return Pose(0.0, 180.0, (0.0,))
    face = setup.appearance.faces[index]
    same = last and (last.best_guess, last.face) == (face.label, face.name)
    drift = setup.motion_noise.after(run.blind_moves).azimuth
    noise = math.hypot(least_pose_noise(run, len(run.located)), drift)
    near = last.azimuth if last and same else None
    return summarize(belief.azimuth_weights(row), symmetry, noise, near)


def least_pose_noise(run: Run, views: int) -> float:
    """The σ, after some views, of the rig's errors that are too small for the belief's cells."""
    setup = run.setup
    finest = setup.appearance.lattice.step / 4
    motion, view = (min(noise.azimuth, finest) for noise in (setup.motion_noise, setup.view_noise))
    return math.hypot(motion, view / math.sqrt(views))


def result_of(
    tactics: Tactics, verdict: Verdict, pose: Pose | None, stranger: float, can_plan: bool
) -> Result:
    run, inspection, (status, reason) = tactics.run, tactics.inspection, verdict
    candidates = _candidates(run, pose, stranger)
    best, last = candidates[0], run.frames[-1]
    if status is Status.AMBIGUOUS and run.counted:
        reason += _advice(run, candidates)
    if status is Status.UNDECIDED and not can_plan:
        again = run.setup.inspect and inspection.worst and inspection.flawed > run.belief.unknown
        reason += " Show the same side again." if again else " Show it from another side."
    if status is Status.IDENTIFIED and run.setup.inspect:
        reason += _extent(inspection.coverage)
    findings = inspection.findings.get(
        len(run.frames) - 1 if last.copy_of is None else last.copy_of
    )
    return Result(
        status=status,
        label=best.label if status is Status.IDENTIFIED else None,
        best_guess=best.label,
        probability=best.probability,
        face=best.face,
        azimuth=pose.azimuth if pose else None,
        yaw=-float(turn(0.0, pose.azimuth)) + 0.0 if pose else None,
        azimuth_interval=pose.interval if pose else None,
        equivalent_azimuths=pose.equivalents if pose else None,
        candidates=candidates,
        views=len(run.frames),
        frame=last.quality,
        reason=reason + _contradictions(run),
        box=findings.box if findings else None,
        differences=tuple(Difference(each.frame, each.flaw.box) for each in inspection.doubts),
        coverage=inspection.coverage,
    )


def _candidates(run: Run, pose: Pose | None, stranger: float) -> tuple[Candidate, ...]:
    belief, appearance = run.belief, run.setup.appearance
    candidates: list[Candidate] = []
    for row, mass in belief.ranking[:_MOST_CANDIDATES]:
        if len(candidates) >= _FEWEST_CANDIDATES and mass < run.setup.risk / 2:
            break
        face, azimuth = appearance.faces[belief.faces[row]], pose.azimuth if pose else None
        if candidates:
            has_angles = not math.isnan(face.views[0, 0])
            azimuth = likeliest_azimuth(belief.azimuth_weights(row)) if has_angles else None
        candidates.append(Candidate(face.label, mass * (1 - stranger), face.name, azimuth))
    return tuple(candidates)


def _extent(coverage: float | None) -> str:
    """The risk is that of a wrong name. How many faults are missed, only a test can tell."""
    seen = "the sides that were shown"
    if coverage is not None:
        seen = f"the {math.floor(100 * coverage + 1e-6)}% of its surface that was checked"
    return f" That is for its name. No difference was found on {seen}."


def _contradictions(run: Run) -> str:
    """The latest of each kind, in words. Views are counted from 1."""
    notes: dict[Slip | None, str] = {}
    for number, frame in enumerate(run.frames, 1):
        if frame.copy_of is not None:
            notes[None] = f" View {number} is the same picture as view {frame.copy_of + 1}."
        elif frame.slip is not Slip.NONE:
            notes[frame.slip] = f" Before view {number}, {_SLIPS[frame.slip]}."
    return "".join(notes.values())


def _advice(run: Run, candidates: tuple[Candidate, ...]) -> str:
    """What might tell the remaining rivals apart."""
    rivals = {each.label for each in candidates if each.probability > run.setup.risk}
    if len(rivals) < 2:
        return ""
    faces, advice = [f for f in run.setup.appearance.faces if f.label in rivals], ""
    if any(face.prior < 1 for face in faces):
        advice += " Turning the part over onto another face may help."
    faces = [face for face in faces if not math.isnan(face.views[0, 0])]
    if any(np.median(held_out_stencil(face.views).gap[:, 0]) > FINE_STEP for face in faces):
        advice += " Enrolling them from a photo every 10° would show finer differences."
    return advice
