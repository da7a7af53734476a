add_folder(
  FILES comparison_json.cpp comparison_text.cpp inside_text json json_values.h pace_text role_layout role_wording
        roles_json.cpp roles_text rows runs terminal text waterfall wording
        page/comparison_figures.cpp page/figures.h page/flame_figure.cpp page/html.cpp page/ledger_figures.cpp
        page/markdown.cpp page/pace_figure.cpp page/page.h page/pages.cpp page/placement_figure.cpp page/role_figures.cpp page/svg
  USES report/compare report/timeline privacy
  LIBRARIES nlohmann_json::nlohmann_json)
