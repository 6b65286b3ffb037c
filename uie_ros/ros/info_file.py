"""CameraInfo from a calibration file, for a camera that publishes none."""

import copy
import math
from pathlib import Path

import yaml
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from uie_ros.errors import InputError
from uie_ros.ros.health import Health
from uie_ros.stream.calibration import scaled_info

_MATRICES = {"k": ("camera_matrix", 9), "r": ("rectification_matrix", 9), "p": ("projection_matrix", 12)}


class InfoFile:
    """Reads the YAML that camera_calibration writes."""

    def __init__(self, name: str) -> None:
        self._path = Path(name.removeprefix("file://")).expanduser()
        self._misfit = ""
        try:
            self._info = _parse(yaml.safe_load(self._path.read_bytes()))
        except OSError as error:
            raise InputError(f"cannot read calibration_file {self._path}: {error.strerror}") from error
        except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
            problem = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{self._path} is not a file from camera_calibration: {problem}") from error

    def for_frame(self, header: Header, size: tuple[int, int]) -> CameraInfo | None:
        """A frame of the same shape is taken to be the calibrated view, scaled. Any other has no calibration."""
        calibrated = self._info.width, self._info.height
        if not math.isclose(size[0] * calibrated[1], size[1] * calibrated[0], rel_tol=0.005):
            self._misfit = "{} is for {}x{}, but the frames are {}x{}".format(self._path, *calibrated, *size)
            return None
        self._misfit = ""
        info = copy.copy(self._info) if size == calibrated else scaled_info(self._info, calibrated, size)
        info.header = header
        return info

    def inspect(self, health: Health) -> None:
        health.values["camera_info"] = not self._misfit
        if self._misfit:
            health.warn("Wrong calibration", f"{self._misfit}, so no CameraInfo is published")


def _parse(fields: dict) -> CameraInfo:
    width, height = int(fields["image_width"]), int(fields["image_height"])
    if not (0 < width < 2**31 and 0 < height < 2**31):
        raise ValueError(f"its size is {width}x{height}")
    info = CameraInfo(width=width, height=height, distortion_model=str(fields.get("distortion_model", "plumb_bob")))
    info.d = [float(value) for value in fields["distortion_coefficients"]["data"]]
    for field, (key, count) in _MATRICES.items():
        values = [float(value) for value in fields[key]["data"]]
        if len(values) != count:
            raise ValueError(f"{key} needs {count} numbers")
        setattr(info, field, values)
    return info
