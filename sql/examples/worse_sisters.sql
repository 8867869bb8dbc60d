-- Which engines are worse than their sisters?
SELECT name, engine, engine_type, score, verdict
FROM sister_comparison
WHERE verdict ILIKE '%worse%:%'
ORDER BY score DESC;
