"""`python3 -m applications` lists the checks. With a check's name, it runs that."""

import sys

from . import clblast_shuffles, ffmpeg_vaapi, opencv_dnn
from .all import APPLICATIONS
from .common import Wrong, device

CHECKS = {f"{application}@{name}": check for application, described in APPLICATIONS.items()
          for name, check in described.checks.items()}
GPU_CHECKS = ffmpeg_vaapi.CHECKS | clblast_shuffles.CHECKS | opencv_dnn.CHECKS

if sys.argv[1:]:
    try:
        (CHECKS | GPU_CHECKS)[sys.argv[1]]()
    except Wrong as error:
        sys.exit(str(error))
    print("pass")
else:
    print(*CHECKS, *(GPU_CHECKS if device().is_gpu else ()), sep="\n")
