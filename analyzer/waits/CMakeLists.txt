add_folder(
  FILES delays efficiency last_calls lateness model.h prefetch delays/dispatch delays/member_time
        delays/memory_delays delays/own_delays delays/pool_delays delays/rank_delays delays/rounds
        delays/teams
  USES analyzer/stacks)
