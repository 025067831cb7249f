from . import datasets as datasets
from . import graphs as graphs
from . import kernels as kernels
from . import laplacian as laplacian
from . import models as models
from . import svm as svm
from .datasets import Dataset as Dataset
from .datasets import load_dataset as load_dataset
from .errors import HaltingError as HaltingError
from .errors import HaltingWarning as HaltingWarning
from .graphs import Graph as Graph
from .graphs import Graphs as Graphs
from .kernels import EdgeHistogram as EdgeHistogram
from .kernels import ExponentialRandomWalk as ExponentialRandomWalk
from .kernels import GaussianEdgeHistogram as GaussianEdgeHistogram
from .kernels import GaussianVertexEdgeHistogram as GaussianVertexEdgeHistogram
from .kernels import GaussianVertexHistogram as GaussianVertexHistogram
from .kernels import GeometricRandomWalk as GeometricRandomWalk
from .kernels import Histogram as Histogram
from .kernels import KStepRandomWalk as KStepRandomWalk
from .kernels import ShortestPath as ShortestPath
from .kernels import VertexEdgeHistogram as VertexEdgeHistogram
from .kernels import VertexHistogram as VertexHistogram
from .kernels import WeisfeilerLehman as WeisfeilerLehman
from .kernels import WeisfeilerLehmanOptimalAssignment as WeisfeilerLehmanOptimalAssignment
from .svm import KernelSVC as KernelSVC

__version__: str
