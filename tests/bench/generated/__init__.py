"""Makes a parallel program from a seed, for the accuracy benchmark tests/bench/unseen.

plan.py describes a job, draw.py picks one at random, estimate.py sizes it, emit_python.py and
emit_cpp.py turn it into source, and build.py writes and compiles that.

Every job reads these environment variables:

    FASTER=FUNCTION=FACTOR   divides that function's CPU time and sleeps by the factor
    MEMBERS=ROLE=COUNT       shares the same work among that many threads or processes
    MENDED=RULE              takes that rule's advice
    WORK_SCALE=FACTOR        multiplies the number of items, for a quick check
"""
