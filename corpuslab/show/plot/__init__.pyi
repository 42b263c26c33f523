from .laws import frequencies as frequencies
from .laws import heaps as heaps
from .laws import luhn as luhn
from .laws import spectrum as spectrum
from .laws import zipf as zipf
from .similarity import similarity_distribution as similarity_distribution
from .similarity import title_similarity as title_similarity
from .timeline import counts_over_time as counts_over_time
