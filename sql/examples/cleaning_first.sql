-- What should be cleaned first, and what does waiting cost?
SELECT priority, name, engine, cause, severity, limit_on, extra_fuel_t_day, extra_cost_day, currency
FROM cleaning_priorities
ORDER BY priority;
