# Prometheus alert rules, for a job named "slabtrace" that scrapes each plant's dashboard.
groups:
  - name: slabtrace
    rules:
      - alert: SlabtraceDown
        expr: up{job="slabtrace"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The dashboard or Redis at {{ $labels.instance }} does not answer."

      - alert: SlabtraceNotReady
        expr: slabtrace_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Readings or frames do not reach the records. Run `slabtrace status`."

      - alert: SlabtraceNoRelay
        expr: slabtrace_ready unless on (job, instance) slabtrace_healthy{role="relay"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No relay runs, so stations get no verdicts."

      - alert: SlabtraceProcessInTrouble
        expr: slabtrace_healthy == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.process }} is cut off, stuck or retrying."

      - alert: SlabtraceLagging
        expr: max by (job, instance, role) (max_over_time(slabtrace_lag_seconds[2m])) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.role }} is over a minute behind. It may need more workers."

      - alert: SlabtraceWorkerStalled
        # A worker that fetches nothing has no message in hand, and so no lag in seconds.
        expr: slabtrace_lag_records > 0 and rate(slabtrace_messages_total[5m]) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Messages wait in Kafka, and {{ $labels.process }} records none."

      - alert: SlabtraceSlowVerdicts
        expr: >
          histogram_quantile(0.95, sum by (job, instance, le)
          (rate(slabtrace_latency_seconds_bucket{role=~"readings|worker-readings"}[5m]))) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One reading in twenty takes over 2 s to be recorded."

      - alert: SlabtraceRejects
        expr: delta(slabtrace_set_aside[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Messages were set aside. Run `slabtrace rejected`."

      - alert: SlabtraceStationOffline
        # A station that stays off, as after it is revoked, stops alerting after a day.
        expr: slabtrace_station_online == 0 and max_over_time(slabtrace_station_online[1d]) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The station {{ $labels.station }} is offline."

      - alert: SlabtraceStationSilent
        # Silent for two hours while another station works, so a night shift off raises nothing.
        expr: >
          (slabtrace_station_silence_seconds{station!="office"} > 7200 < 86400)
          and on (job, instance) (min by (job, instance) (slabtrace_station_silence_seconds) < 900)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The station {{ $labels.station }} has sent nothing for hours."

      - alert: SlabtraceStationBacklog
        expr: slabtrace_station_backlog_age_seconds > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The station {{ $labels.station }} has messages that are ten minutes old."

      - alert: SlabtraceStationClockSlow
        expr: >
          slabtrace_station_message_age_seconds{station!="office"} > 3600
          and slabtrace_station_silence_seconds < 1800
          unless slabtrace_station_backlog > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The station {{ $labels.station }} dates its messages hours back. Set its clock."
