function perfwrap_mark(varargin)
% PERFWRAP_MARK  Marks a step, a phase or work done. Without perfwrap it does nothing.
%   It takes the arguments of SPRINTF:
%
%     perfwrap_mark('begin rollout');
%     perfwrap_mark('end rollout');
%     perfwrap_mark('step %d', samples);
  path = getenv('PERFWRAP_MARKS');
  if isempty(path), return; end
  file = fopen(path, 'a');
  if file < 0, return; end
  if exist('OCTAVE_VERSION', 'builtin'), pid = getpid(); else, pid = feature('getpid'); end
  fprintf(file, '@%d %s\n', pid, sprintf(varargin{:}));
  fclose(file);
end
