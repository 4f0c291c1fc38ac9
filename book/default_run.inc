Means over the seeds 3, 4, 5, on AMD EPYC, 2 cores.

| | Release 0.2.0 | This version |
|---|---|---|
| The whole notebook | 44 s | 47 s |
| Training and labelling | 32 s | 34 s |
| CPU time of the notebook, all cores together | 73 s | 76 s |
| Test accuracy | 99.81% | 99.81% |
| Inconsistent test images | 0.46% | 0.46% |
| Inconsistent, of all images | 0.18% | 0.18% |
| Non-monotone test images | 0.00% | 0.00% |

Beside two busy processes the notebook takes 1.8 times as long.
