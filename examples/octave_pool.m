% Runs a policy over a batch of environments in each worker of Octave's parallel package, as parfor
% would in MATLAB.
%
% Slow:  octave-cli octave_pool.m                          every worker starts a BLAS thread for each CPU
% Fixed: OPENBLAS_NUM_THREADS=1 octave-cli octave_pool.m
pkg load parallel

weights = randn(96) / 10;
states = randn(128, 96);
activity = @(seed) mean(arrayfun(@(step) norm(states * weights, 1), 1:2000));
printf("mean activity %.0f\n", mean(pararrayfun(nproc(), activity, 1:8 * nproc(), "VerboseLevel", 0)));
