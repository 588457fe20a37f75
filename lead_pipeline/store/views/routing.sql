CREATE OR REPLACE VIEW handoffs AS
SELECT o.item_id AS id, p.lead_id, o.kind, o.service, o.key, o.state, o.result, o.tries, o.error,
    o.created_at, o.due_at, o.finished_at
FROM outbox o LEFT JOIN people p USING (lead_no)
WHERE o.service IN ('crm', 'adapters', 'notifications', 'digests');
