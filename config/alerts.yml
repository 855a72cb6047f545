# Prometheus alert rules for tickshard, scraped as the job `tickshard`. docs/metrics.md describes each metric.
groups:
  - name: tickshard
    rules:
      - alert: TickshardDown
        expr: up{job="tickshard"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} does not answer on its admin address.'

      - alert: TickshardRestartsOften
        expr: changes(process_start_time_seconds{job="tickshard"}[15m]) > 3
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} keeps restarting. Its log says why.'

      - alert: TickshardCoreStuck
        expr: tickshard_core_up == 0
        labels: { severity: critical }
        annotations:
          summary: 'Core {{ $labels.core }} of {{ $labels.instance }} does not answer. Look for a hook that does not return.'

      - alert: TickshardRoomSetAside
        expr: tickshard_rooms_set_aside > 0
        labels: { severity: warning }
        annotations:
          summary: 'A room hung {{ $labels.instance }}, and is closed until you let it back. The log names it.'

      - alert: TickshardStoreFailing
        expr: tickshard_store_healthy == 0
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot save: its disk is full or failing.'

      - alert: TickshardSavesSlow
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(tickshard_save_seconds_bucket[5m]))) > 0.25
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Saves on {{ $labels.instance }} take {{ $value | humanizeDuration }}, and players wait for them.'

      - alert: TickshardTicksLate
        expr: histogram_quantile(0.99, sum by (instance, core, le) (rate(tickshard_tick_lateness_seconds_bucket[5m]))) > 0.025
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Ticks on core {{ $labels.core }} of {{ $labels.instance }} begin {{ $value | humanizeDuration }} late.'

      - alert: TickshardCoreBusy
        expr: rate(tickshard_core_cpu_seconds_total[5m]) > 0.8
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'Core {{ $labels.core }} of {{ $labels.instance }} is {{ $value | humanizePercentage }} busy.'

      - alert: TickshardGameFaults
        expr: sum by (instance, game) (increase(tickshard_faults_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'Hooks or loads of {{ $labels.game }} fail on {{ $labels.instance }}. The dashboard shows the messages.'

      - alert: TickshardTimerLost
        expr: sum by (instance, game) (increase(tickshard_lost_timers_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'A timer hook of {{ $labels.game }} failed on {{ $labels.instance }}, so a match may never end. The dashboard names the room.'

      - alert: TickshardQueueMakesNoMatches
        expr: sum by (queue) (tickshard_waiting_players) > 20 and sum by (queue) (increase(tickshard_matches_total[5m])) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} players wait in the queue {{ $labels.queue }}, and it makes no match.'

      - alert: TickshardLimitReached
        expr: sum by (instance, limit) (rate(tickshard_limit_refusals_total[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} keeps turning players away at the limit {{ $labels.limit }}.'

      - alert: TickshardFewDescriptors
        expr: process_open_fds{job="tickshard"} / process_max_fds{job="tickshard"} > 0.8
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its file descriptors.'
