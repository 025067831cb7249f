"""Kernel ridge regression with an intercept, from scikit-learn's parts."""

from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import KernelCenterer


class CentredRidge(KernelRidge):
    def __init__(self, C=1.0):
        super().__init__(kernel="precomputed")
        self.C = C

    def fit(self, X, y):
        self.alpha, self.mean_, self.centerer_ = 1 / self.C, y.mean(), KernelCenterer().fit(X)
        return super().fit(self.centerer_.transform(X), y - self.mean_)

    def predict(self, X):
        return super().predict(self.centerer_.transform(X)) + self.mean_
