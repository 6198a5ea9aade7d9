import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage import data
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from dnt_core import SOM, BoWClassifier, InputError, KRBClassifier, krb_signature
from dnt_core.base.timing import record_stages
from dnt_core.signatures import sift, som, svm
from dnt_core.signatures.codebook import compute_word_histograms, learn_dictionary

BLANK = np.full((40, 50), 128, np.uint8)


def compute_reference_krb(gray, bins, threshold):
    gx, gy = (ndimage.sobel(gray.astype(float), axis, mode="mirror") for axis in (1, 0))
    magnitude = np.sqrt(gx**2 + gy**2)
    y, x = np.nonzero(magnitude > threshold * magnitude.max())
    radius = np.hypot(x - x.mean(), y - y.mean()) * np.where(y >= y.mean(), 1, -1)
    with np.errstate(divide="ignore"):
        theta = np.degrees(np.arctan(gy[y, x] / gx[y, x]))
        beta = np.degrees(np.arctan((y.mean() - y) / (x.mean() - x)))
    measures = theta / 90, radius / np.abs(radius).max(), beta / 90
    counts = [np.histogram(m, n, (-1, 1))[0] for m, n in zip(measures, bins, strict=True)]
    return np.concatenate(counts) / len(x)


@pytest.mark.parametrize("gray", [data.camera(), data.coins(), data.text()[::2, ::-1]])
@pytest.mark.parametrize(("bins", "threshold"), [((10, 8, 9), 0.25), ((4, 1, 20), 0.1)])
def test_krb_equals_equations_1_to_4(gray, bins, threshold):
    ours = krb_signature(gray, bins, threshold)
    assert ours.dtype == np.float32
    np.testing.assert_allclose(ours, compute_reference_krb(gray, bins, threshold), atol=1e-7)


def test_krb_of_a_vertical_step_worked_by_hand():
    step = np.repeat([[0, 0, 0, 255, 255, 255]], 2, axis=0)  # four edge pixels, in a square
    k, r, b = np.split(krb_signature(step), [10, 18])
    assert (k[5], r[0], r[7], b[2], b[6]) == (1, 0.5, 0.5, 0.5, 0.5)


def test_krb_ignores_translation():
    shape = np.pad(255 * data.horse().astype(np.uint8), 30, constant_values=255)
    np.testing.assert_allclose(
        krb_signature(shape), krb_signature(np.roll(shape, (9, -17), (0, 1)))
    )


@pytest.mark.parametrize("gray", [BLANK, BLANK[:1, :1], BLANK[:1]])
def test_image_without_edges_or_keypoints_gives_zeros(gray):
    assert krb_signature(gray).tolist() == [0] * 27
    assert not compute_word_histograms(
        sift.detect_keypoints(gray)[1], np.ones((1, 5, 128), np.float32)
    ).any()


def test_som_follows_equations_5_and_6():
    samples, rng = np.random.default_rng(1).normal(size=(300, 4)), np.random.default_rng(0)
    words, coordinates = (
        samples[rng.choice(300, 7, replace=False)],
        np.array(np.divmod(range(7), 3)).T,
    )
    for t, sample in enumerate(samples[rng.permutation(300)]):
        rate, sigma = (
            first * (last / first) ** (t / 300) for first, last in (som.LEARNING_RATE, som.SIGMA)
        )
        winner = np.linalg.norm(words - sample, axis=1).argmin()
        h = np.exp(-((coordinates - coordinates[winner]) ** 2).sum(axis=1) / (2 * sigma**2))
        words += rate * np.where(h < som.MIN_NEIGHBOURHOOD_WEIGHT, 0, h)[:, None] * (sample - words)
    np.testing.assert_allclose(SOM(7).fit(samples).cluster_centers_, words, atol=1e-4)


def test_som_approaches_kmeans_error_and_preserves_topology():
    samples = np.vstack(
        [sift.detect_keypoints(g)[1] for g in (data.camera(), data.gravel(), data.brick())]
    )
    words = SOM(25).fit(samples).cluster_centers_
    centres = KMeans(25, random_state=0).fit(samples).cluster_centers_
    assert (
        som.compute_quantisation_error(samples, words)
        < 1.03 * cdist(samples, centres).min(axis=1).mean()
    )
    coordinates = np.array(np.divmod(range(25), 5)).T
    distances, on_grid = cdist(words, words), cdist(coordinates, coordinates)
    assert distances[on_grid == 1].mean() < 0.9 * distances[on_grid > 2].mean()


@pytest.mark.parametrize(
    ("samples", "message"), [(np.ones((3, 2)), "at least"), (np.full((9, 2), np.nan), "NaN")]
)
def test_som_refuses_bad_samples(samples, message):
    with pytest.raises(InputError, match=message):
        SOM(5).fit(samples)


def test_word_histograms_follow_equation_7():
    rng = np.random.default_rng(0)
    descriptors, words = (
        rng.integers(256, size=(5000, 128), dtype=np.uint8),
        rng.uniform(0, 255, (6, 128)),
    )
    counts = np.bincount(cdist(descriptors, words).argmin(axis=1), minlength=6)
    np.testing.assert_allclose(
        compute_word_histograms(descriptors, words[None])[0] ** 2, counts / 5000, atol=1e-6
    )


def test_with_fewer_descriptors_than_words_each_is_a_word():
    descriptors = np.repeat([[0], [255]], 128, axis=1).astype(np.uint8)
    histogram = compute_word_histograms(descriptors, learn_dictionary(descriptors, 4)[None])
    np.testing.assert_allclose(histogram**2, [[0.5, 0.5, 0, 0]], atol=1e-6)


@pytest.mark.parametrize("limit", [0, 1000])
@pytest.mark.parametrize("weights", ["balanced", None])
def test_svm_bank_equals_separate_svms(monkeypatch, limit, weights):
    monkeypatch.setattr(svm, "SHARED_KERNEL_LIMIT", limit)
    rng = np.random.default_rng(0)
    train, test = rng.normal(3, (1, 5, 0.1), (2, 120, 3))
    targets = train + rng.normal(size=train.shape) > 3.5
    margins = svm.train_bank(train, targets, balanced=bool(weights)).compute_margins(test)
    for column in range(3):
        machine = make_pipeline(StandardScaler(), SVC(gamma=1 / 3, class_weight=weights))
        expected = machine.fit(train, targets[:, column]).decision_function(test)
        np.testing.assert_allclose(margins[:, column], expected, atol=5e-3)


@pytest.mark.parametrize("model", [KRBClassifier(), BoWClassifier(8), BoWClassifier(8, "multiple")])
def test_blank_images_and_one_sided_classes_give_defined_scores(tiles, model):
    labels = np.column_stack([np.arange(12) < 8, np.zeros(12), np.ones(12)])
    scores = model.fit([*tiles.train.paths[:11], BLANK], labels).decision_function(
        [BLANK, tiles.test.paths[0]]
    )
    assert np.isfinite(scores).all()
    assert scores[:, 1:].tolist() == [[-1, 1], [-1, 1]]


def test_class_dictionary_comes_from_that_classs_images(tiles):
    paths, labels = tiles.train.paths, tiles.train.labels
    words = BoWClassifier(8, "multiple").fit(paths, labels).words_
    own = [path for path, label in zip(paths, labels, strict=True) if label == 2]
    np.testing.assert_array_equal(words[2], BoWClassifier(8).fit(own, [0, 1] * 4).words_[0])


def test_sift_runs_once_per_image_and_reuse_is_marked(write_images, monkeypatch):
    calls, detect_keypoints = [], sift.detect_keypoints
    monkeypatch.setattr(
        sift, "detect_keypoints", lambda gray: calls.append(1) or detect_keypoints(gray)
    )
    paths = sorted(write_images("a.png", "b.png").iterdir())
    is_cached = []
    for word_count in (2, 3):
        with record_stages() as timer:
            BoWClassifier(word_count, max_side=47).fit(paths, [0, 1])
        is_cached.append(timer.stages["features"]["cached"])
    assert len(calls) == 2
    assert is_cached == [False, True]


def test_bow_rejects_images_without_keypoints():
    with pytest.raises(InputError, match="no keypoint"):
        BoWClassifier().fit([BLANK, BLANK + 1], [0, 1])
