% Runs a policy over a batch of environments in each worker of Octave's parallel package, as parfor
% would in MATLAB.
%
% Slow:  octave-cli octave_pool.m                          every worker starts a BLAS thread for each CPU
% Fixed: OPENBLAS_NUM_THREADS=1 octave-cli octave_pool.m
pkg load parallel

activity = @(seed) sum(arrayfun(@(step) mean(abs(tanh(rand(128, 96) * rand(96) / step))(:)), 1:400));
printf("mean activity %.0f\n", mean(pararrayfun(nproc(), activity, 1:8 * nproc(), "VerboseLevel", 0)));
