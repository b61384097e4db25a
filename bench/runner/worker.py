"""Makes the pickled call in the file that the first argument names, and pickles its result to the second."""

import pickle
import sys
from pathlib import Path

if __name__ == "__main__":
    function, arguments = pickle.loads(Path(sys.argv[1]).read_bytes())
    Path(sys.argv[2]).write_bytes(pickle.dumps(function(*arguments)))
