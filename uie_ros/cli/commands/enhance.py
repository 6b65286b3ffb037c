import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from uie_ros import settings
from uie_ros.cli import options
from uie_ros.offline.options import Options

_PARTLY_FAILED = 3  # 1 is a run with no output, 2 a wrong command line


def command(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A bag, video, photo, or a folder of them.")],
    target: Annotated[Path, typer.Argument(metavar="OUTPUT", help="Where the same kind of thing is written.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")] = False,
    report: Annotated[Path | None, typer.Option(help="Also write this HTML page of sliders and scores.")] = None,
    side_by_side: Annotated[Path | None, typer.Option(help="Also write this before-and-after video.")] = None,
    topic: Annotated[list[str] | None, typer.Option(help="Bags: enhance only this topic. May be repeated.")] = None,
    stereo: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="LEFT RIGHT", help="Bags: topics that share one correction."),
    ] = None,
    sync_tolerance: Annotated[
        float, typer.Option(min=0, max=1, help="Bags: most seconds between the stamps of a stereo pair.")
    ] = Options.sync_tolerance,
    replace: Annotated[
        bool, typer.Option("--replace", help="Bags: put the results on the original topics, and add none.")
    ] = False,
    quality_rate: Annotated[
        float, typer.Option(min=0, help="Bags: most frames scored a second; 0 adds no quality topic.")
    ] = Options.quality_rate,
    significant_bits: Annotated[
        int, typer.Option(help="Bits that the sensor fills in 16-bit data; 0 detects them in bags.")
    ] = Options.significant_bits,
    jpeg_quality: Annotated[
        int, typer.Option(min=1, max=100, help="Quality of JPEG and WebP results.")
    ] = Options.jpeg_quality,
    codec: Annotated[str | None, typer.Option(help="Video: an FFmpeg encoder, such as libx265 or ffv1.")] = None,
    crf: Annotated[int, typer.Option(min=0, max=51, help="Video: lower is better and larger.")] = Options.crf,
    model: options.Model = settings.DEFAULT_MODEL,
    backend: options.Backend = "auto",
    resolution: options.Resolution = "fitted",
    device: options.Device = 0,
    strength: options.Strength = settings.STRENGTH.default,
    contrast: options.Contrast = None,
    smoothing: options.Smoothing = settings.SMOOTHING.default,
    mask: options.Mask = None,
) -> None:
    """Enhance a bag, a video, a photo or a folder. Needs no ROS."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    from uie_ros.memory import keep_freed_memory
    from uie_ros.offline.job import enhance

    chosen = Options(
        enhancer={
            "model": model,
            "backend": backend,
            "resolution": resolution,
            "device": device,
            "strength": strength,
            "contrast": contrast,
            "smoothing": smoothing,
            "mask": mask,
        },
        overwrite=overwrite,
        report=report,
        side_by_side=side_by_side,
        jpeg_quality=jpeg_quality,
        significant_bits=significant_bits,
        topics=tuple(topic or ()),
        stereo=stereo,
        sync_tolerance=sync_tolerance,
        replace=replace,
        quality_rate=quality_rate,
        codec=codec,
        crf=crf,
    )
    keep_freed_memory()
    for stop in (signal.SIGTERM, signal.SIGHUP):  # unwind as Ctrl-C does, which removes the unfinished output
        if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, lambda number, _: sys.exit(128 + number))

    console = Console(stderr=True)
    columns = "Enhancing", BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left"
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)
        outcome = enhance(source, target, chosen, lambda share: bar.update(task, completed=share))

    for name, count in outcome.enhanced.items():
        typer.echo(f"{name}: {count} enhanced")
    for note in outcome.notes:
        typer.echo(f"note: {note}")
    for path in filter(None, (outcome.output, report, side_by_side)):
        typer.echo(f"wrote {typer.format_filename(path)}")
    for failure in outcome.failures():
        typer.echo(f"failed: {failure}", err=True)
    if outcome.failures():
        raise typer.Exit(_PARTLY_FAILED)
