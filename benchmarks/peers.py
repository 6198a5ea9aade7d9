"""What a user would write without this library."""

from pathlib import Path

import cv2
import numpy as np
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from dnt_core.fusion.lbp import NEIGHBOURHOODS


def compute_skimage_histograms(gray: np.ndarray) -> np.ndarray:
    from skimage.feature import local_binary_pattern

    maps = [local_binary_pattern(gray, p, r, "nri_uniform").astype(int) for p, r in NEIGHBOURHOODS]
    return np.concatenate([np.bincount(m.ravel(), minlength=256) for m in maps]) / gray.size


def compute_mahotas_histograms(gray: np.ndarray) -> list[np.ndarray]:
    from mahotas.features import lbp

    return [lbp(gray, radius, points) for points, radius in NEIGHBOURHOODS]


def compute_numpy_krb(gray: np.ndarray) -> np.ndarray:
    gx, gy = cv2.Sobel(gray, cv2.CV_32F, 1, 0), cv2.Sobel(gray, cv2.CV_32F, 0, 1)
    magnitude = cv2.magnitude(gx, gy)
    y, x = np.nonzero(magnitude > 0.25 * magnitude.max())
    dx, dy = x - x.mean(), y - y.mean()
    radius = np.copysign(np.sqrt(dx * dx + dy * dy), dy)
    with np.errstate(divide="ignore", invalid="ignore"):
        theta, beta = np.arctan(gy[y, x] / gx[y, x]), np.arctan(dy / dx)
    blocks = (theta, 10, np.pi / 2), (radius, 8, np.abs(radius).max()), (beta, 9, np.pi / 2)
    return np.concatenate([np.histogram(v, n, (-top, top))[0] for v, n, top in blocks]) / len(x)


def train_krb_script(paths: list[Path], labels: np.ndarray) -> object:
    signatures = [compute_numpy_krb(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) for path in paths]
    bank = OneVsRestClassifier(SVC(gamma="auto", class_weight="balanced"))
    return make_pipeline(StandardScaler(), bank).fit(signatures, labels)


def train_faiss_kmeans(samples: np.ndarray) -> np.ndarray:
    import faiss

    kmeans = faiss.Kmeans(samples.shape[1], 200, niter=10, min_points_per_centroid=1)
    kmeans.train(samples)
    return kmeans.centroids


def train_opencv_kmeans(samples: np.ndarray) -> np.ndarray:
    trainer = getattr(cv2, "BOWKMeansTrainer", None) or cv2.xfeatures2d.BOWKMeansTrainer
    stop = cv2.TERM_CRITERIA_MAX_ITER, 10, 0
    return trainer(200, stop, 1, cv2.KMEANS_RANDOM_CENTERS).cluster(samples)
