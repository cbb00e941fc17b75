"""Measures how many more texts the upper of two label levels answers at the same precision.

    python -m experiments.benchmark.levels

The default recipe is trained on ten-shot CLINC150, with each label written as `domain > intent`.
The ten domains below are a model-written grouping of the 150 intents, after the domains that
Larson et al. (2019) describe. The script fills a table of docs/results/labelling.md.
"""

import dataclasses

from experiments.common import datasets, resumable
from robust_repr.data.examples import Examples
from robust_repr.data.labels import LEVEL_SEPARATOR
from robust_repr.evaluation.targets import level_table
from robust_repr.evaluation.trial import Trial
from robust_repr.fitting.fit import fit_predictor
from robust_repr.recipes import resolve_settings

DOMAINS = {
    "banking": """transfer transactions balance freeze_account pay_bill bill_balance bill_due
        interest_rate routing min_payment order_checks pin_change report_fraud account_blocked
        spending_history""",
    "credit cards": """credit_score report_lost_card credit_limit rewards_balance new_card
        application_status card_declined international_fees apr redeem_rewards credit_limit_change
        damaged_card replacement_card_duration improve_credit_score expiration_date""",
    "dining": """recipe restaurant_reviews calories nutrition_info restaurant_suggestion
        ingredients_list ingredient_substitution cook_time food_last meal_suggestion
        restaurant_reservation confirm_reservation how_busy cancel_reservation
        accept_reservations""",
    "home": """shopping_list shopping_list_update next_song play_music update_playlist todo_list
        todo_list_update calendar calendar_update what_song order order_status reminder
        reminder_update smart_home""",
    "car": """traffic directions gas gas_type distance current_location mpg oil_change_when
        oil_change_how jump_start uber schedule_maintenance last_maintenance tire_pressure
        tire_change""",
    "travel": """book_flight book_hotel car_rental travel_suggestion travel_alert
        travel_notification carry_on timezone vaccines translate flight_status international_visa
        lost_luggage plug_type exchange_rate""",
    "utility": """time alarm share_location find_phone weather text spelling make_call timer date
        calculator measurement_conversion flip_coin roll_dice definition""",
    "work": """direct_deposit pto_request taxes payday w2 pto_balance pto_request_status
        next_holiday insurance insurance_change schedule_meeting pto_used meeting_schedule
        rollover_401k income""",
    "small talk": """greeting goodbye tell_joke where_are_you_from how_old_are_you what_is_your_name
        who_made_you thank_you what_can_i_ask_you what_are_your_hobbies do_you_have_pets
        are_you_a_bot meaning_of_life who_do_you_work_for fun_fact""",
    "assistant": """change_ai_name change_user_name cancel user_name reset_settings whisper_mode
        repeat no yes maybe change_language change_accent change_volume change_speed sync_device""",
}
DOMAIN_OF = {intent: domain for domain, intents in DOMAINS.items() for intent in intents.split()}


def with_domains(examples: Examples) -> Examples:
    """Return the on-topic examples, with each intent's domain as the upper level of its label."""
    rows = examples.take(i for i, y in enumerate(examples.labels) if y != datasets.OFF_TOPIC)
    labels = [DOMAIN_OF[intent] + LEVEL_SEPARATOR + intent for intent in rows.labels]
    return dataclasses.replace(rows, labels=labels, levels=("Domain", "Intent"))


def measure(seed: int) -> dict[str, float]:
    """Return each level's test accuracy, and its precision and share answered at a target of 95."""
    split = datasets.load("clinc150-10", seed)
    sets = {name: with_domains(getattr(split, name)) for name in ("train", "validation", "test")}
    split = dataclasses.replace(split, **sets)  # type: ignore[arg-type]
    fit = fit_predictor(split.train, split.validation, resolve_settings("robust", seed=seed))
    figures = {}
    for row in level_table([Trial(split, fit.predictor)]).to_dict("records"):
        figures[f"{row['level']}: accuracy"] = row["accuracy"]
        figures[f"{row['level']}: answered at `--precision=95`"] = row["answered"]
        figures[f"{row['level']}: precision of those answers"] = row["precision"]
    return figures


CASES: resumable.Cases = {"CLINC150, ten-shot": (measure, 1)}

if __name__ == "__main__":
    resumable.run_cases(CASES, "levels", "docs/results/labelling.md", __doc__)
