# The public names, for editors, type checkers and `__init__.py` alike.
# To add one, add a line `from .module import name as name`.

import snn_causal.learning.rules as _rules
import snn_causal.model.presets as _presets

from . import plot as plot
from .attaching import attach as attach
from .estimators import bias_variance as bias_variance
from .estimators import estimate as estimate
from .importing import from_brian2 as from_brian2
from .learning import Rule as Rule
from .learning import Task as Task
from .learning import Weights as Weights
from .learning import learn as learn
from .learning import learned_network as learned_network
from .learning import load_curves as load_curves
from .learning import save_curves as save_curves
from .model.archive import save_network as save_network
from .model.files import load_network as load_network
from .model.inputs import Poisson as Poisson
from .model.inputs import SpikeTimes as SpikeTimes
from .model.layer import Layer as Layer
from .model.learning import Learning as Learning
from .model.network import Network as Network
from .model.neuron import Neuron as Neuron
from .model.neuron import adaptive_lif as adaptive_lif
from .model.neuron import lif as lif
from .model.plasticity import Plasticity as Plasticity
from .model.projection import Projection as Projection
from .model.regular import Regular as Regular
from .model.reward import Expression as Expression
from .model.stimulus import Stimulus as Stimulus
from .model.synapse import Synapse as Synapse
from .model.units import Signal as Signal
from .simulation import simulate as simulate
from .simulation import true_effect as true_effect
from .support.files import atomic as atomic
from .sweeps import sweep as sweep
from .trials import as_trials as as_trials
from .trials import load_trials as load_trials
from .trials import save_csv as save_csv
from .trials import save_trials as save_trials
from .trials.spike_trains import to_neo as to_neo
from .trials.spike_trains import to_pynapple as to_pynapple

presets = _presets
rules = _rules
__version__: str
