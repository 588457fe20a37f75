-- The hex digits of lead_id in 16 bytes. Each batch searches all leads for its ids, and text is seven times slower.
ALTER TABLE people ADD COLUMN packed_id UUID;
ALTER TABLE people ALTER packed_id TYPE UUID USING rpad(lead_id[6:], 32, '0')::UUID;
ALTER TABLE people ALTER packed_id SET NOT NULL;
