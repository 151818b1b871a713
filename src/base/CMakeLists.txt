wg_component(base IMPORTS Threads::Threads m stdc++)
