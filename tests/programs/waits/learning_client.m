% Workers simulate, and then wait while their client learns, as in MATLAB's synchronous training.
% The argument, if there is one, divides the client's work.
pkg load parallel

faster = str2double([argv(); {"1"}]{1});
weights = randn(96) / 10;
simulate = @(seed) sum(arrayfun(@(step) norm(weights * weights, 1), 1:150));
for round = 1:20
  returns = pararrayfun(2, simulate, 1:2, "VerboseLevel", 0);
  for update = 1:(900 / faster)
    gradient = weights * weights;
  end
end
