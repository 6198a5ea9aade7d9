# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # KRB Figure 7: classifying an image
#
# **How does a trained model label a new image, and what is the vote?** Each class's SVM answers yes
# or no. As we read it, the vote only scores those answers.
#
# Our copy of the paper has this figure's caption only, so it is rebuilt from the text.

# %% tags=["parameters"]
profile: str = "demo"  # demo, fast or paper
dataset: str = None  # a catalog name or a directory
data_dir: str = None  # the directory of the datasets
runs_dir: str = "runs"  # the directory of your records
seed: int = 0  # the training seed
device: str = "auto"  # auto, cpu, cuda, cuda:N or mps
image: int = 0  # the index of the image to show

# %%
import numpy as np
import pandas as pd

from dnt_core import KRBClassifier, krb_signature
from dnt_core.data.images import read_gray
from dnt_core.report.display import display_gallery, display_table
from dnt_core.report.page import open_page

page = open_page(globals(), "image")

# %% [markdown]
# **Input:** a trained model and an image that it has not seen.

# %%
data = page.load_sample()
model = KRBClassifier().fit(data.train.paths, data.train.to_indicator_matrix(len(data.classes)))
query = page.select_image(data.test)
truth = data.test.to_indicator_matrix(len(data.classes))[page.image]
display_gallery([(query, ", ".join(np.array(data.classes)[truth]))])

# %% [markdown]
# **1. Compute its signature**, as for the training images. A bag-of-words model counts words here
# instead.

# %%
signature = krb_signature(read_gray(query, 1024))
print(signature.round(2))

# %% [markdown]
# **2. Ask every SVM.** The image's labels are the classes with a positive margin; there may be
# several, or none.

# %%
margins = model.banks_[0].compute_margins(signature[None])[0]
answers = pd.DataFrame({"class": data.classes, "margin": margins, "answer": margins > 0})
display_table(answers.assign(truth=truth), "krb-fig7", digits=2)

# %% [markdown]
# **3. Take the vote.** Each SVM answers a different question, so they cannot vote on a label. Our
# best guess is that the vote belongs to the scoring: an image counts as correct when enough of the
# SVMs are correct about it.

# %%
for name, predicted in (("The model", answers.answer), ('Always "no"', False)):
    share = np.mean(predicted == truth)
    print(f"{name}: {share:.0%} of answers correct; passes at 0.5: {share >= 0.5}")

# %% [markdown]
# Most classes are absent from most images, so a model that always says "no" passes this vote too.
# [Figure 8](krb_fig8_accuracy.py) shows what follows from that.
