SELECT '{{ local_ds }}'
FROM sales
WHERE day = '{{ ds }}'  -- expect: ds-not-local-day
  AND utc_day = '{{ ds }}'  -- tradewind: ignore[ds-not-local-day]
{# {{ ds }} #}
