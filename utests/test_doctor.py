#!/usr/bin/python3
"""`cruller doctor` and the self-test, on simulated machines with something wrong.

CRULLER_TEST_GPUS lists the GPUs on which the self-test has to pass.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["CRULLER_BUILD_DIR"]).resolve()
GPUS = os.environ.get("CRULLER_TEST_GPUS", "skl").split()

# An application. It prints what it sees before and after it makes a context.
APPLICATION = """
import json, numpy, pyopencl as cl
device = cl.get_platforms()[0].get_devices()[0]
def look():
    return {"available": bool(device.available), "doubles": "cl_khr_fp64" in device.extensions}
def halve(context, type):
    source = "kernel void k(global int *p) { volatile %s x = *p; *p = x / 2; }" % type
    queue, data = cl.CommandQueue(context), numpy.int32([84])
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
    cl.Program(context, source).build(cache_dir=False).k(queue, (1,), None, buffer)
    cl.enqueue_copy(queue, data, buffer)
    return int(data[0])
def attempt(action):
    try:
        return action()
    except cl.Error as error:
        return cl.status_code.to_string(error.code)
seen = {"gpu": device.type == cl.device_type.GPU, "before": look()}
for type in "float", "double":
    seen[type] = attempt(lambda: halve(cl.Context([device]), type))
print(json.dumps(seen | {"after": look()}))
"""
WHOLE = {"available": True, "doubles": True}
WITHOUT_DOUBLES = {"available": True, "doubles": False}
UNAVAILABLE = {"available": False, "doubles": True}


class Machine(unittest.TestCase):
    """Each test has an empty cache."""

    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.tree = BUILD
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("CRULLER_")}
        self.env["XDG_CACHE_HOME"] = str(self.work / "cache")
        self.env["OCL_ICD_VENDORS"] = str(BUILD / "cruller.icd")
        self.env["PYOPENCL_NO_CACHE"] = "1"

    def run_on(self, options, *command):
        options = options if "--gpu" in options else f"--gpu skl {options}"
        stats = self.work / "stats"
        stats.write_text("")
        command = [BUILD / "cruller", "sim", "--stats", stats, *options.split(), "--", *command]
        result = subprocess.run(command, env=self.env, capture_output=True, text=True)
        self.launches = len(stats.read_text().splitlines())
        return result

    def doctor(self, options="", status=0):
        result = self.run_on(options, self.tree / "cruller", "doctor")
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout

    def application(self, options=""):
        result = self.run_on(options, sys.executable, "-W", "ignore", "-c", APPLICATION)
        said = [line for line in result.stderr.splitlines() if "as was asked" not in line]
        self.assertEqual((result.returncode, said), (0, []))
        return json.loads(result.stdout)

    def copy_tree(self, without):
        self.tree = self.work / "tree"
        self.tree.mkdir()
        for pattern in "lib*.so*", "libocl.a", "cruller", "cruller-worker", "self-test-*":
            for file in set(BUILD.glob(pattern)) - set(BUILD.glob(without)):
                shutil.copy(file, self.tree)
        self.env["OCL_ICD_VENDORS"] = str(self.tree / "libcl.so")


class Report(Machine):
    def test_a_sound_gpu_passes(self):
        for gpu in GPUS:
            with self.subTest(gpu):
                report = self.doctor(f"--gpu {gpu}")
                self.assertRegex(report, r"\nGPU: Intel.*\n.*\n  .*PCI id 0x.*i915")
                self.assertRegex(report, r"filtering +ok\n  It passes the self-test.\n$")

    def test_a_missing_gpu_is_explained_and_applications_get_the_cpu_in_silence(self):
        for options, advice in {
            "--machine no-node": r"No Intel GPU has a render node.*\n.*load the i915 module",
            "--machine no-access": r"renderD128 cannot be opened: Permission.*\n.*adduser",
            "--machine driver=xe": r"renderD128 belongs to xe.*\n  Use the CPU",
            "--gpu 0x9a49": r"0x9a49\) is not supported.*\n.*Ivy Bridge",
        }.items():
            with self.subTest(options):
                report = self.doctor(options)
                self.assertRegex(report, advice)
                self.assertRegex(report, r"(?s)\nCPU: .*It passes")
                seen = self.application(options)
                self.assertEqual((seen["gpu"], seen["float"]), (False, 42))

    def test_no_device_is_a_failure(self):
        self.env["CRULLER_DEVICES"] = "gpu"
        self.assertIn('CRULLER_DEVICES="gpu"', self.doctor("--machine no-node", status=1))


class Registration(Machine):
    def setUp(self):
        super().setUp()
        self.vendors = self.work / "vendors"
        self.vendors.mkdir()
        self.env |= {"OCL_ICD_VENDORS": str(self.vendors), "CRULLER_DEVICES": "cpu"}

    def test_a_missing_icd_file_is_noticed(self):
        report = self.doctor()
        self.assertIn("Applications will not find this driver", report)
        self.assertIn(f"holds the line {BUILD / 'libcl.so'}", report)
        (self.work / "link.so").symlink_to(BUILD / "libcl.so")
        (self.vendors / "cruller.icd").write_text(f"{self.work / 'link.so'}\n")
        self.assertNotIn("will not find", self.doctor())

    def test_another_drivers_crash_is_reported_and_survived(self):
        source = "void abort(void); __attribute__((constructor)) void f(void) { abort(); }"
        library = self.work / "broken.so"
        subprocess.run(["cc", "-shared", "-xc", "-o", library, "-"], input=source.encode())
        (self.vendors / "broken.icd").write_text(f"{library}\n")
        self.assertRegex(self.doctor(), r"(?s)It passes.*Listing the OpenCL drivers fails.*SIGABRT")


class FirstUse(Machine):
    def test_a_pass_is_cached_for_that_gpu_alone(self):
        for gpu in GPUS + ["0x1916"]:
            with self.subTest(gpu):
                seen = self.application(f"--gpu {gpu}")
                self.assertEqual((seen["float"], seen["double"], seen["after"]), (42, 42, WHOLE))
                self.assertGreater(self.launches, 2)
                self.application(f"--gpu {gpu}")
                self.assertEqual(self.launches, 2)

    def test_listing_devices_runs_nothing(self):
        self.assertIn("Intel", self.run_on("", "clinfo", "--list").stdout)
        self.assertEqual(self.launches, 0)

    def test_it_needs_no_compiler(self):
        self.copy_tree(without="cruller-worker")
        self.assertEqual(self.application()["float"], "BUILD_PROGRAM_FAILURE")
        self.assertGreater(self.launches, 0)

    def test_a_gpu_that_fails_gives_errors(self):
        self.application()
        seen = self.application("--defect slm")
        self.assertEqual((seen["before"], seen["after"]), (WHOLE, UNAVAILABLE))
        self.assertEqual({seen["float"], seen["double"]}, {"DEVICE_NOT_AVAILABLE"})
        self.assertEqual(self.application("--defect slm")["before"], UNAVAILABLE)
        self.assertEqual(self.launches, 0)
        report = self.doctor("--defect slm", status=1)
        self.assertRegex(report, r"(?s)floats +ok.*local_memory +FAILED.*is not used, because")

        self.env["CRULLER_SELF_TEST"] = "off"
        self.assertEqual(self.application("--defect slm")["float"], 42)

    def test_wrong_doubles_are_withdrawn(self):
        for options in "--gpu ivb --defect fp64", "--gpu skl --defect fp64":
            for before in WHOLE, WITHOUT_DOUBLES:
                seen = self.application(options)
                self.assertEqual((seen["before"], seen["after"]), (before, WITHOUT_DOUBLES))
                self.assertEqual((seen["float"], seen["double"]), (42, "BUILD_PROGRAM_FAILURE"))
            self.assertIn("has no doubles", self.doctor(options, status=1))

    def test_a_shortage_of_memory_is_no_verdict(self):
        seen = self.application("--fault execbuffer2:ENOMEM@1-")
        self.assertEqual((seen["float"], seen["after"]), ("OUT_OF_RESOURCES", WHOLE))
        self.assertEqual(self.application()["float"], 42)

    def test_one_lost_batch_is_forgiven(self):
        self.assertEqual(self.application("--fault hang@2")["float"], 42)

    def test_doctor_replaces_a_verdict(self):
        self.assertEqual(self.application("--fault hang@1-")["after"], UNAVAILABLE)
        self.assertEqual(self.application()["float"], "DEVICE_NOT_AVAILABLE")
        self.assertNotIn("is not used", self.doctor())
        self.assertEqual(self.application()["float"], 42)

    def test_a_tree_without_the_kernels_gives_errors_and_doctor_names_the_file(self):
        self.copy_tree(without="self-test-*")
        self.assertEqual(self.application()["float"], "OUT_OF_RESOURCES")
        self.assertIn("self-test-skl.bin", self.doctor(status=1))


if __name__ == "__main__":
    unittest.main()
