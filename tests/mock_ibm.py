"""A loopback imitation of IBM Quantum's REST API, written from the client's source.

Jobs are decoded by the client's own converters and run on Aer without noise. Run this file to
start `qksweep` with its client pointed at the imitation in MOCK_IBM_URL.
"""

import base64
import itertools
import json
import math
import os
import signal
import threading
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from ibm_quantum_schemas.common import CompressedTensorModel
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import QiskitRuntimeService, fake_provider
from qiskit_ibm_runtime.fake_provider.executor.run_quantum_program import run_quantum_program
from qiskit_ibm_runtime.options_models.simulator import SimulatorOptions
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS

TOKEN = "api-key-that-must-never-be-stored"
CRN = "crn:v1:bluemix:public:quantum-computing:us-east:a/account:{}::"
DEVICE = Path(fake_provider.__file__).parent / "backends" / "guadalupe"
STATES = {  # by a job's outcome
    "Completed": {"status": "Completed"},
    "Empty": {"status": "Completed"},
    "Uncancellable": {"status": "Completed"},
    "Deleted": {"status": "Completed"},
    "Cancelled": {"status": "Cancelled"},
    "Failed": {"status": "Failed", "reason": "calibration drifted"},
    "Failed for free": {"status": "Failed", "reason": "calibration drifted"},
    "Overran": {"status": "Cancelled", "reason": "Ran too long", "reason_code": 1305},
}


class Service(ThreadingHTTPServer):
    """`on_submit` scripts the next submissions, and `outcomes` how the next jobs end.

    A job costs 2 s, and for each shot the repetition delay and 0.05 ms, all times `slowdown`. It is
    stopped at its cap. Its usage is pending for the first `pending_reads` requests.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.plans = {"work": "Premium", "free": "Open"}
        self.queues = {"ibm_busy": 90, "ibm_idle": 2}
        self.jobs, self.batches, self.on_submit, self.outcomes = {}, {}, [], []
        self.remaining, self.held, self.down, self.posts = 600, False, False, []
        self.rep_delay, self.slowdown, self.pending_reads, self.online = 0.00025, 1, 0, True
        self.session_idle = 3  # wall-clock seconds of a session besides its job
        self.accepted, self.numbers = threading.Event(), itertools.count()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def environment(self):
        urls = ("IAM_URL", "GLOBAL_SEARCH_URL", "GLOBAL_CATALOG_URL", "MOCK_IBM_URL")
        credentials = {"QISKIT_IBM_TOKEN": TOKEN, "QISKIT_IBM_INSTANCE": CRN.format("work")}
        return dict.fromkeys(urls, self.url) | credentials

    @property
    def circuits(self):
        return [job["circuits"] for job in self.jobs.values()]

    @property
    def spent(self):
        return sum(job["charge"] for job in self.jobs.values())

    def answer(self, method, path, query, body, instance):
        match method, path.strip("/").split("/"):
            case "POST", ["identity", "token"]:
                if parse_qs(body.decode())["apikey"] != [TOKEN]:
                    return 400, {"errorMessage": "Provided API key could not be found."}
                claims = {"iat": int(time.time()), "exp": int(time.time()) + 3600}
                parts = (
                    base64.urlsafe_b64encode(json.dumps(p).encode())
                    for p in ({"alg": "none"}, claims)
                )
                return 200, {"access_token": b".".join([*parts, b""]).decode().replace("=", "")}
            case "POST", ["v3", "resources", "search"]:
                items = [
                    {
                        "crn": CRN.format(name),
                        "name": name,
                        "service_plan_unique_id": plan,
                        "tags": [],
                    }
                    for name, plan in self.plans.items()
                ]
                return 200, {"items": [item | {"doc": {"extensions": {"a": 1}}} for item in items]}
            case "GET", [plan] if plan in self.plans.values():
                pricing = {"pricing": {"type": "free" if plan == "Open" else "paygo"}}
                return 200, {"overview_ui": {"en": {"display_name": plan}}, "metadata": pricing}
            case "GET", ["backends"]:
                online = {"status": {"name": "online" if self.online else "offline"}, "qubits": 16}
                return 200, {
                    "devices": [
                        online | {"name": n, "queue_length": q} for n, q in self.queues.items()
                    ]
                }
            case "GET", ["backends", _, "status"]:
                return 200, {"state": True, "status": "active"}
            case "GET", ["backends", name, kind]:
                file = DEVICE / f"{'conf' if kind == 'configuration' else 'props'}_guadalupe.json"
                own = {"backend_name": name}
                if kind == "configuration":
                    own["default_rep_delay"] = 1e6 * self.rep_delay
                return 200, json.loads(file.read_text()) | own
            case "GET", ["instances", "usage"]:
                return 200, {
                    "usage_limit_seconds": 600,
                    "usage_consumed_seconds": 600 - self.remaining,
                }
            case "POST", ["sessions"]:
                if json.loads(body)["mode"] == "dedicated" and instance == CRN.format("free"):
                    return 400, {"errors": [{"code": 1352, "message": "No sessions on this plan."}]}
                self.batches[name := f"batch{len(self.batches)}"] = json.loads(body) | {
                    "open": True
                }
                return 200, {"id": name}
            case "GET", ["sessions", name]:
                return 200, self.session(name)
            case "PATCH", ["sessions", name]:
                self.batches[name]["open"] = False
                return 204, None
            case "POST", ["jobs"]:
                return self.submit(json.loads(body), instance)
            case "GET", ["jobs"]:
                found = [
                    self.view(i) for i, job in self.jobs.items() if query["tags"][0] in job["tags"]
                ]
                return 200, {"jobs": found, "count": len(found)}
            case "GET", ["jobs", name, *_] if self.jobs[name]["outcome"] == "Deleted":
                return 404, {"errors": [{"code": 1291, "message": "Job not found."}]}
            case "GET", ["jobs", name]:
                return (None, None) if self.down else (200, self.view(name))
            case "GET", ["jobs", name, "results"]:
                return 200, None if self.jobs[name]["outcome"] == "Empty" else self.result(name)
            case "GET", ["jobs", name, "metrics"]:
                return 200, {"usage": self.usage(name)}
            case "POST", ["jobs", name, "cancel"]:
                if self.jobs[name]["outcome"] == "Uncancellable":
                    return 409, {}
                self.jobs[name] |= {"outcome": "Cancelled", "charge": 0}
                return 204, None
        return 404, {}

    def submit(self, request, instance):
        """A step is an HTTP status or "closed", or "accept" and then a status, "drop" or "hang"."""
        self.posts.append(time.time())
        step = self.on_submit.pop(0) if self.on_submit else ("accept", 200)
        batch = self.batches.get(request.get("session_id"), {"open": True})
        batch["open"] &= step != "closed"
        if not batch["open"] or isinstance(step, int):
            return step if batch["open"] else 400, {"errors": [{"message": "refused"}]}
        converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS["v2.0"]
        program, _ = converter.decoder(converter.model.model_validate(request["params"]))
        (item,) = program.items
        if hasattr(item, "samplex"):  # a twirled job, which arrives unfit to be sampled
            item.samplex.finalize()
        seconds = self.slowdown * (2 + item.size() * program.shots * (self.rep_delay + 0.00005))
        outcome = self.outcomes.pop(0) if self.outcomes else "Completed"
        cap = request.get("cost", math.inf)
        if batch.get("mode") == "dedicated":
            seconds, cap = seconds + self.session_idle, batch.get("max_ttl", math.inf)
        self.jobs[name := f"job{next(self.numbers)}"] = request | {
            "program": program,
            "circuits": item.shape[-1],
            "instance": instance,
            "outcome": "Overran" if seconds > cap else outcome,
            "charge": 0 if outcome in ("Cancelled", "Failed for free") else min(seconds, cap),
        }
        self.accepted.set()
        time.sleep(3 * (step[1] == "hang"))
        return step[1] if isinstance(step[1], int) else None, {
            "id": name,
            "backend": request["backend"],
        }

    def view(self, name):
        job = self.jobs[name]
        job["polls"] = job.get("polls", 0) + 1
        queued = self.held or job["polls"] < 4
        state = {"status": "Queued"} if queued else STATES[job["outcome"]]
        return {
            "id": name,
            "backend": job["backend"],
            "program": {"id": "executor"},
            "state": state,
        }

    def usage(self, name):
        job = self.jobs[name]
        job["reads"] = job.get("reads", 0) + 1
        if job["reads"] <= self.pending_reads:
            return {"status": "pending", "qpu_charge_time_seconds": 0}
        dedicated = self.batches.get(job.get("session_id"), {}).get("mode") == "dedicated"
        seconds = job["charge"] - (self.session_idle if dedicated else 0)
        return {"status": "complete", "qpu_charge_time_seconds": seconds}

    def session(self, name):
        session = self.batches[name]
        charges = [job["charge"] for job in self.jobs.values() if job.get("session_id") == name]
        return {
            "id": name,
            "backend_name": session["backend"],
            "mode": session["mode"],
            "state": "active" if session["open"] else "closed",
            "elapsed_time": sum(charges),
        }

    def result(self, name):
        job = self.jobs[name]
        options = SimulatorOptions(seed_simulator=10**6 * int(name[3:]))
        (item,) = run_quantum_program(AerSimulator(max_parallel_threads=1), job["program"], options)
        tensors = {
            k: CompressedTensorModel.from_numpy(v).model_dump(mode="json") for k, v in item.items()
        }
        echoed = {
            k: job["params"]["quantum_program"][k] for k in ("passthrough_data", "semantic_role")
        }
        data = [{"results": tensors, "metadata": {}}]
        return {"schema_version": "v2.0", "data": data, "metadata": {"chunk_timing": []}} | echoed


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, answer = self.server.answer(
            self.command, url.path, parse_qs(url.query), body, self.headers["Service-CRN"]
        )
        if status:  # otherwise the connection just drops
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(b"" if answer is None else json.dumps(answer).encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *args):
        pass


def point_client_at(url, patch=setattr):
    from qksweep.backends.ibm import jobs, services, submission

    patch(
        services, "QiskitRuntimeService", partial(QiskitRuntimeService, url_resolver=lambda *_: url)
    )
    patch(jobs, "POLL_SECONDS", 0.02)
    for name in ("SETTLE_SECONDS", "RATE_SECONDS"):
        patch(submission, name, 0.02)


if __name__ == "__main__":
    from support import block_other_addresses

    from qksweep.cli.run import main

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    block_other_addresses()
    point_client_at(os.environ["MOCK_IBM_URL"])
    main()
