-- What did we report that day, and what did late data change?
SELECT vessel_id, day, arg_min(status, reported_at) AS first_reported, arg_max(status, reported_at) AS stands_now,
    count(*) - 1 AS revisions, arg_max(reason, reported_at) AS reason
FROM reported
WHERE day > (SELECT max(day) FROM vessel_status) - 7 -- or any other days
GROUP BY vessel_id, day
ORDER BY revisions DESC, day DESC, vessel_id;
