"""The command line. It parses arguments and prints; the work is in `reco.commands`."""

import argparse
import io
import json
import math
import sys
from collections.abc import Sequence
from typing import Any

import reco
from reco.errors import RecoError

_JSON_KEYS = (
    "reference",
    "controller",
    "position_rmse_m",
    "orientation_rmse_deg",
    "progress",
    "success",
    "fell",
    "duration_s",
    "solve_ms_median",
    "solve_ms_p99",
    "failed_solves",
    "compiled",
)


def _track(files: list[str], as_json: bool = False, out: str = "out/track", **options: Any) -> None:
    from reco.commands.track import Tracking

    prepared = [Tracking.prepare(file, out=out, **options) for file in files]
    folders = [str(tracking.folder).casefold() for tracking in prepared]
    if clashing := [file for file, folder in zip(files, folders, strict=True) if folders.count(folder) > 1]:
        raise RecoError(
            f"{' and '.join(clashing)} would share an output folder. Rename one, or use --out for each."
        )
    if len(videos := [tracking.video for tracking in prepared if tracking.video]) > len(set(videos)):
        raise RecoError(f"{videos[0]} cannot hold several runs. Use `--video mp4` or `--video gif`.")
    no_video = None
    for tracking in prepared:
        tracked = tracking.run()
        scores = tracked.scores
        if as_json:
            missing = [key for key, value in scores.items() if isinstance(value, float) and math.isnan(value)]
            print(
                json.dumps({key: None if key in missing else scores.get(key) for key in _JSON_KEYS}), flush=True
            )
        else:
            outcome = "fell" if scores["fell"] else "success" if scores["success"] else "no success"
            print(
                f"{scores['reference']}: {outcome}, {scores['position_rmse_m']:.3f} m and "
                f"{scores['orientation_rmse_deg']:.1f} deg RMSE, {scores['progress']:.0%} of the path "
                f"(simulation). Median update {scores['solve_ms_median']:.2f} ms. Files: {tracking.folder}"
            )
        if tracking.video and not no_video:
            try:
                print(f"Video: {tracked.video(tracking.video)}", file=sys.stderr)
            except RecoError as error:
                no_video = error
    if no_video:
        raise no_video


def _contact(as_json: bool = False, out: str = "out/contact", **options: Any) -> None:
    answer = reco.contact(out=out, **options)
    if as_json:
        more = {name: getattr(answer, name) for name in ("limit", "largest_force", "refined_objective")}
        for name in ("base_pos", "base_rotation", "joints"):
            more[name] = None if answer.pose is None else answer.pose[name][0].tolist()
        print(json.dumps(vars(answer.selection) | more | {"ground_objective": answer.ground.objective}))
    else:
        print(answer if answer.pose is None else f"{answer}\nThe pose is drawn in {out}/contact.png")


def _reproduce(names: Sequence[str] = (), parameters: Sequence[list[str]] = (), **options: Any) -> None:
    def parse(text: str) -> Any:
        try:
            return json.loads(text)
        except ValueError:
            return text

    print(reco.reproduce(*names, parameters={key: parse(value) for key, value in parameters}, **options))


def _train(**options: Any) -> None:
    print(*reco.train(**{"seed": [0], **options}), sep="\n")


def _identify(**options: Any) -> None:
    print(reco.identify(**options))


def _figures(**options: Any) -> None:
    print(f"Tables and figures: {reco.figures(**options).folder}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="reco", description="Legged manipulation with a Go2 and an arm. No command moves a robot."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(function: Any, summary: str) -> Any:
        # Options that are not given are left out, so that the Python functions hold the only defaults.
        sub = commands.add_parser(
            function.__name__[1:], help=summary, description=summary, argument_default=argparse.SUPPRESS
        )
        sub.set_defaults(function=function)
        return sub.add_argument

    add = command(_reproduce, "execute the notebooks, which make every table and figure")
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help="a notebook's stem or a folder (default: all but train and robot)",
    )
    add("--profile", choices=("quick", "full"), help="a fixed subset (default), or the paper's protocol")
    add("--out", metavar="DIR", help="default: out/PROFILE")
    add("--scheduler", metavar="ADDRESS", help="run the jobs on this dask cluster")
    add(
        "-p",
        dest="parameters",
        nargs=2,
        action="append",
        metavar=("KEY", "VALUE"),
        help="set a notebook parameter",
    )

    add = command(_figures, "redraw the figures and tables from stored results")
    add("--results", metavar="DIR", help="default: data/results")
    add("--out", metavar="DIR", help="default: figures")

    add = command(_track, "follow recorded poses: TUM, EuRoC, named CSV, OptiTrack, Vicon, KITTI or ROS bags")
    add("files", nargs="+", metavar="FILE")
    add(
        "--controller",
        metavar="NAME",
        help="reco-plus (default), reco (the paper's method), ma, pure-mpc, umi, roboduet or visual-wbc",
    )
    add(
        "--policy",
        metavar="FILE",
        help="your own walking policy, .npz or .onnx, once identified; or a baseline's from `reco train`",
    )
    add("--model", metavar="FILE", help="its response model (default: the one beside it)")
    add("--terrain", choices=("rolling", "flat"), help="default: rolling")
    add("--seed", type=int, metavar="N", help="of the terrain (default: 0)")
    add("--push", action="store_true", help="push the trunk with 80 N from 0.1 to 0.2 s")
    add(
        "--stream", action="store_true", help="show the controller only the next second, as a live source would"
    )
    add("--offset", type=float, nargs=3, metavar=("X", "Y", "Z"), help="metres to move the path by")
    add("--speed", type=float, metavar="F", help="0.5 is half as fast")
    add("--window", type=float, nargs=2, metavar=("START", "END"), help="seconds from the first stamp to keep")
    add("--frame", choices=("anchored", "file"), help="start at the tool (default), or keep the file's frame")
    add(
        "--tool-rotation",
        type=float,
        nargs=3,
        metavar=("ROLL", "PITCH", "YAW"),
        help="degrees to turn the tool by",
    )
    add("--rotation", metavar="FORM", help="if the file does not say: xyzw, wxyz, rpy, rpy-deg, rotvec or none")
    add("--unit", help="of positions, if the file does not say: m (default), cm, mm, in or ft")
    add("--time-unit", metavar="UNIT", help="if the file does not say: s, ms, us or ns")
    add("--up", metavar="AXIS", help="z (default), y, or as --up=-y for a camera's axes and --up=-z for NED")
    add("--rate", type=float, metavar="HZ", help="time the rows by frame, for a file with no times")
    add("--body", "--topic", metavar="NAME", help="the rigid body or bag topic, if there are several")
    add(
        "--video",
        nargs="?",
        const="mp4",
        metavar="FILE",
        help="mp4 (default), gif, or a file that ends in either",
    )
    add("--out", metavar="DIR", help="default: out/track")
    add("--json", dest="as_json", action="store_true", help="print one JSON object for each file")

    add = command(_train, "train a policy; repeat the command to resume")
    add("name", metavar="NAME", help="reco, unshaped (no response shaping), ma, umi, roboduet or visual-wbc")
    add("--seed", type=int, nargs="+", metavar="N", help="one or more (default: 0)")
    add("--scheduler", metavar="ADDRESS", help="train the seeds on this dask cluster")
    add("--samples", type=int, metavar="N", help="default: the common budget")
    add("--threads", type=int, metavar="N", help="default: all cores")
    add("--out", metavar="DIR", help="default: out/train")

    add = command(_identify, "fit a policy's response model, and say how predictable it is")
    add("policy", metavar="POLICY", help="a policy file (.npz or .onnx), or a shipped policy's name")
    add("--runs", type=int, metavar="N", help="runs of 20 s to fit to (default: 54)")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--workers", type=int, metavar="N", help="default: all cores")
    add("--out", metavar="DIR", help="default: beside the policy file")

    add = command(_contact, "choose the surface and pose to brace against for a load")
    add(
        "--force",
        type=float,
        nargs=3,
        required=True,
        metavar=("FX", "FY", "FZ"),
        help="N on the tool; x runs along the surface, y into it, z up",
    )
    add("--mode", required=True, choices=("sticking", "walking"))
    add("--method", choices=("certified", "ctcs", "exhaustive", "ground", "fixed"), help="default: certified")
    add("--scene", metavar="FILE", help="a TOML scene (default: the paper's nine surfaces)")
    add("--candidates", type=int, metavar="N", help="for each surface (default: 5000)")
    add("--seed", type=int, metavar="N", help="of the candidates (default: 0)")
    add("--refine", action="store_true", help="improve the winning pose continuously")
    add("--out", metavar="DIR", help="default: out/contact")
    add("--json", dest="as_json", action="store_true", help="print one JSON object")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show is no failure
    options = vars(_parser().parse_args(arguments))
    try:
        options.pop("function")(**options)
    except (RecoError, OSError) as error:
        print(f"reco: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("reco: interrupted. Training and reproduction resume when repeated.", file=sys.stderr)
        return 130
    return 0
