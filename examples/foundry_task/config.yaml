task_name: row_norms
job_name: row_norms
max_iters: 2
branches_per_iteration: 2
