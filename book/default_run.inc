Means over the seeds 3 and 4, on Intel(R) Xeon(R) Processor @ 2.60GHz, 2 cores.

| | Measured |
|---|---|
| The whole notebook | 51 s |
| Training and labelling | 39 s |
| Test accuracy | 99.76% |
| Inconsistent test images | 0.34% |
| Inconsistent, of all images | 0.16% |
| Non-monotone test images | 0.00% |

Beside two busy processes the notebook takes 2.0 times as long.
