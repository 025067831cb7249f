from halting.arrays import Floats
from halting.svm.fits import Fits, Job

def fit_pairs(job: Job, fits: Fits) -> None: ...
def judge(
    gram: Floats, y: Floats, low: Floats, high: Floats, beta: Floats
) -> tuple[float, float]: ...
