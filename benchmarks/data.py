"""Seeded lead files that look like a CRM's export: 20 columns, accents, repeats, bad rows and many domains."""

import csv
import random
from dataclasses import dataclass

HEADER = [
    "Record ID", "First Name", "Last Name", "Email", "Phone Number", "Company Name", "Job Title",
    "Number of Employees", "Industry", "Country", "City", "Budget", "Message", "Lead Source", "Lead Status",
    "Contact owner", "Create Date", "LinkedIn URL", "utm_campaign", "Website",
]  # fmt: skip

_FIRST = "Ana José Zoë Jürgen Łucja Søren Mei Priya Omar Chloé Liam Noor 明美 Ольга Grace Tomás Femi Ingrid".split()
_LAST = "Ruiz Müller O'Neil Nguyen Wiśniewska Dubois Smith Haddad Öztürk Rossi Tanaka Иванова Okoye Berg".split()
_WORDS = "cedar harbor north lumen quartz delta maple orbit vector ember atlas fjord prairie summit".split()
_TITLES = ["CEO", "Head of Sales", "Marketing Manager", "Engineer", "VP, Operations", "Geschäftsführer", "Intern", ""]
_SIZES = ["", "", "8", "45", "240", "1,200", "11-50", "51-200", "10,001+ employees"]
_INDUSTRIES = ["", "", "Software", "Logistics", "Health care", "Retail"]
_PLACES = [("United States", "Denver"), ("Deutschland", "Köln"), ("France", "Orléans"), ("Brasil", "São Paulo")]
_BUDGETS = ["", "", "", "", "250", "$5k-$10k", "12.500 €", "not sure"]
_MESSAGES = ["", "", "", "Call me", 'We need "one list", not five.\nCan you show us next week, ideally on {}?']
_FAULTS = [("Email", ""), ("Email", "not-an-address"), ("Company Name", " "), ("Number of Employees", "Nov-50")]


@dataclass
class Expected:
    received: int = 0
    inserted: int = 0
    duplicates: int = 0
    rejected: int = 0


def lead_rows(count, expected, seed=1):
    """About 5% of the rows repeat an earlier person from anywhere in the file, and 4% are invalid."""
    pick = random.Random(seed)
    choice, valid = pick.choice, []
    for number in range(count):
        luck = pick.random()
        is_repeat = luck < 0.05 and bool(valid)
        person = choice(valid) if is_repeat else number
        firm = person * 7919 % max(count // 4, 1)
        name = f"{_WORDS[firm % 14]}{_WORDS[firm // 14 % 14]}{firm}"
        email = f"p{seed}.{person}@{'gmail.com' if person % 11 == 0 else name + '.example'}"
        phone = choice(["", f"+1 415 {pick.randrange(200, 999)} {number % 10000:04}", f"+49 30 {20000000 + number}"])
        row = [
            str(10**10 + number), choice(_FIRST), choice(_LAST), f" {email.upper()}" if is_repeat else email, phone,
            f"{name.title()} Ltd", choice(_TITLES), choice(_SIZES), choice(_INDUSTRIES), *choice(_PLACES),
            choice(_BUDGETS), choice(_MESSAGES).format(number), choice(["website", "referral", "trade show", ""]),
            "New", "Robin Desk", f"2026-{number % 12 + 1:02}-{number % 28 + 1:02} 09:{number % 60:02}",
            f"https://social.example/in/{pick.getrandbits(48):x}", f"campaign-{number % 40}", f"{name}.example",
        ]  # fmt: skip
        expected.received += 1
        if luck > 0.96:
            column, value = choice(_FAULTS)
            row[HEADER.index(column)] = value
            expected.rejected += 1
        elif is_repeat:
            expected.duplicates += 1
        else:
            expected.inserted += 1
            valid.append(number)
        yield row


def write_leads(path, count, *, seed=1, encoding="utf-8", delimiter=",", properties=0):
    """`properties` more columns, a quarter of them filled, make it an export of all that a CRM has."""
    expected, pick = Expected(), random.Random(seed)
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(HEADER + [f"Custom property {number}" for number in range(properties)])
        values = _WORDS + [""] * 3 * len(_WORDS)
        writer.writerows(row + pick.choices(values, k=properties) for row in lead_rows(count, expected, seed))
    return expected
