"""Where kernel entries come from: `simulated` (exact or with shots), `mps`, `noisy` and `ibm`."""
