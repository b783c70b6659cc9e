# Sums are by `job`: give each deployment, a shadow too, a job of its own.
groups:
  - name: postsieve
    rules:
      - alert: PostsieveDown
        expr: absent(postsieve_info)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker is up. The last line of a worker's log names the cause.

      - alert: PostsieveStalled
        expr: postsieve_stalled_seconds > 30
        labels: { severity: warning }
        annotations:
          summary: A worker makes no progress. Check the broker.

      - alert: PostsieveRestarting
        expr: >-
          changes(process_start_time_seconds[30m]) >= 3
          and on (job, instance) last_over_time(postsieve_info[30m])
        labels: { severity: critical }
        annotations:
          summary: A worker keeps restarting. The last line of its log names the cause.

      - alert: PostsieveReloadFailing
        expr: postsieve_reload_failing == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: A changed policy or model was refused, and a restart may fail. The log names the cause.

      - alert: PostsieveFallingBehind
        expr: >-
          sum by (job) (postsieve_lag_records)
          > 300 * sum by (job) (rate(postsieve_posts_total{via="stream"}[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over five minutes of work is waiting. Add workers, up to the partitions.

      - alert: PostsieveIdle
        expr: sum by (job) (increase(postsieve_posts_total{via="stream"}[30m])) == 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: No post has arrived for an hour. Check the producers.

      - alert: PostsieveDeadLetters
        expr: >-
          sum by (job, reason) (rate(postsieve_dead_letters_total[10m]))
          / on (job) group_left sum by (job) (rate(postsieve_posts_total{via="stream"}[10m]))
          > 0.01
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 1% of records get no verdict. Mend the cause, then run postsieve replay.

      - record: job:postsieve_flagged:ratio_1h
        expr: >-
          sum by (job) (increase(postsieve_posts_total{via="stream", outcome="flagged"}[1h]))
          / (
            sum by (job) (increase(postsieve_posts_total{via="stream", outcome=~"flagged|passed"}[1h]))
            > 5000
          )

      - alert: PostsieveFlagRateShifted
        expr: >-
          abs(log2(job:postsieve_flagged:ratio_1h / job:postsieve_flagged:ratio_1h offset 1d)) > 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The share flagged is double or half yesterday's. Look for a raid, or a new model or policy.

      - alert: PostsieveHttpRefusing
        expr: >-
          sum by (job) (rate(postsieve_http_requests_total{route=~"/v1.*", status=~"429|5.."}[5m]))
          / sum by (job) (rate(postsieve_http_requests_total{route=~"/v1.*"}[5m]))
          > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of requests to score are refused or fail. Add workers.
