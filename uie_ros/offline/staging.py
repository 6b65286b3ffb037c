"""Outputs appear whole or not at all, and never in place of the input."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from uie_ros.errors import InputError
from uie_ros.offline.kinds import kind_of, storage_files


def check_target(target: Path, inputs: set[Path], overwrite: bool, is_folder: bool = False) -> None:
    """Refuse a target that would cost the user a file. `inputs` are the resolved paths to be read."""
    with suppress(FileNotFoundError):
        target.stat()  # names a loop of links, or a file where a folder should be
    resolved = target.resolve()
    for path in inputs:
        if path.is_relative_to(resolved) or (resolved.is_relative_to(path) and kind_of(path) == "bag"):
            raise InputError(f"{target} overlaps the input, which is never changed; name another output")
    if is_folder and not target.is_dir() and kind_of(target):
        raise InputError(f"the output has the input's form, so {target} must be a folder's name")
    if not target.exists():
        return
    if target.is_dir() != is_folder or not (is_folder or target.is_file()):
        raise InputError(f"{target} exists and is not a {'folder' if is_folder else 'plain file'}")
    if not overwrite and (not is_folder or any(target.iterdir())):
        raise InputError(f"{target} exists; pass --overwrite to replace it")


@contextmanager
def staged(target: Path, overwrite: bool = True) -> Iterator[Path]:
    """Yield a path in a hidden folder on the target's disk, and move it into place if the block succeeds."""
    target = target.absolute()
    nearest = next(folder for folder in (target, *target.parents) if folder.is_dir())
    with TemporaryDirectory(prefix=".uie-", suffix=".partial", dir=nearest) as hidden:
        draft = Path(hidden, target.resolve().name if target.is_dir() else target.name)
        yield draft
        target.parent.mkdir(parents=True, exist_ok=True)
        _move(draft, target, overwrite)


def _move(draft: Path, target: Path, overwrite: bool) -> None:
    """Replace only what has a counterpart: the other files in an existing folder are the user's."""
    if not (draft.is_dir() and target.is_dir()):
        if target.exists() and not overwrite:
            raise InputError(f"{target} appeared during the run; pass --overwrite to replace it")
        draft.replace(target)
        return
    # Only metadata.yaml shows that the recordings in a folder are the parts of one old bag.
    if overwrite and all((folder / "metadata.yaml").exists() for folder in (draft, target)):
        for old_part in storage_files(target):
            old_part.unlink()
    for item in list(draft.iterdir()):
        _move(item, target / item.name, overwrite)
